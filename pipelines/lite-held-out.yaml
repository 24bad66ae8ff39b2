# For measuring what words alone can do: lite.yaml, but never shown the labels or names of five classes.
extends: lite
out: runs/lite-held-out
hide: [LSIL, HSIL, Lymphocyte, Eosinophil, Macrophage]
steps: 100
polish_crops: 1200
polish_steps: 1500
