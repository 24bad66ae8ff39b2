"""Opinions: small functions of stored columns and embeddings, applied at query time."""
