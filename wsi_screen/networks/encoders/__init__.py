"""Other people's image encoders, for `embed`. docs/embeddings.md says which, and how to name them."""
