"""From a store to findings. Nothing here needs the slide or a network."""
