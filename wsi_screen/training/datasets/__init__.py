"""Labelled cells in the formats people keep them in, for training and evaluation alike."""
