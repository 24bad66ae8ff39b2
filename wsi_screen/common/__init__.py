"""Plumbing that every stage may use, and that knows nothing of slides or models."""
