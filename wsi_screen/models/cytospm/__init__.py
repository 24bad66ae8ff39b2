"""The paper's network, which describes every location and so has no cells until it has a vocabulary."""
