"""Findings as files. Each appears whole or not at all."""
