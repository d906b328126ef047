"""One file of races for each topic. Each lists them in ``RACES``."""
