"""Stage I in PyTorch. A network takes uint8 [batch, height, width, 3] and never sees text."""
