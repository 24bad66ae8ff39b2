"""Training the paper's network by the paper's recipe."""
