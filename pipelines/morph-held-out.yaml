# For measuring what words alone can do: morph.yaml, never shown the labels or names of five classes.
extends: morph
out: runs/morph-held-out
hide: [LSIL, HSIL, Lymphocyte, Eosinophil, Macrophage]
