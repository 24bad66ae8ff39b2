# For measuring what words alone can do: a short lite.yaml that is never shown the labels or names of five classes.
extends: lite
out: runs/lite-held-out
start_from: runs/lite-bootstrap
hide: [LSIL, HSIL, Lymphocyte, Eosinophil, Macrophage]
steps: 600
warmup_steps: 20
learning_rate: 1.2e-3
grounding_crops: 4000
naming_crops: 100
general_crops: 32
