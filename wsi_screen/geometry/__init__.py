"""Grids, boxes, merging, outlines and groups: pure functions."""
