"""From a slide file to a stream of tiles at the model's scale."""
