"""The cell table in other people's formats. docs/export.md lists the columns."""
