"""The terms and optimisers on a PyTorch device."""
