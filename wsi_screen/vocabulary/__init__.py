"""Classes and their morphology prompts, from the files people write."""
