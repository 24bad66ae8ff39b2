"""A store's tables in other people's formats. docs/export.md lists the columns."""
