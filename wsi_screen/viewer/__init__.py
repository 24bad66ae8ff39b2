"""`wsi-screen view`: a local server and its page. Its routes are internal, and may change."""
