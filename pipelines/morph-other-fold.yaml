# For cross-validating a slide's priority: a short morph.yaml that learns from lbc's val slides instead of the others.
extends: morph
out: runs/morph-other-fold
diagnosed_split: val
steps: 1200
