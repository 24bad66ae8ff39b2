"""Drawn cells, for the demo, the tests and as teaching aids. No accuracy figure comes from them."""
