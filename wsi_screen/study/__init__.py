"""Measuring on a laboratory's own cases, and learning from their diagnoses."""
