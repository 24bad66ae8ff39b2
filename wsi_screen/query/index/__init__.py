"""A cache that lets a search pass over most of an archive. docs/search.md describes it."""
