"""The public functions, one file each. The command line calls these and nothing below them."""
