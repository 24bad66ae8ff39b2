"""Classes learned from cells that the user classified."""
