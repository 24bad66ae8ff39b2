"""The feature store: zarr on disk. docs/store.md has the format."""
