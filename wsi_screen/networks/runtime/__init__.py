"""Running Stage I: compiled on a CPU, in PyTorch on a GPU."""
