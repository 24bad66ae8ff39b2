# For cross-validating a slide's priority: morph.yaml, on lbc's val slides instead of the others.
extends: morph
out: runs/morph-other-fold
diagnosed_split: val
