"""One file per way of getting pixels out of a slide."""
