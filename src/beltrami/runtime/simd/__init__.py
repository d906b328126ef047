"""Hand-written LLVM: vector instructions that kernels call."""
