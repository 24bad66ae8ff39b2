"""The command line. Results go to stdout; progress and notices to stderr."""
