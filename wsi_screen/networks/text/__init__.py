"""From text to embeddings: the two encoders, and the cache that mostly makes them unnecessary."""
