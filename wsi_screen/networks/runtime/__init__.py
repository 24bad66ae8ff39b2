"""Running any network: compiled on a CPU, in PyTorch on a GPU."""
