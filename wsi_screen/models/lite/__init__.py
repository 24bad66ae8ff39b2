"""The fastest model: a cut ResNet-18 heat map."""
