# A check of the training code, not a useful model: the paper's recipe must learn four small images by heart.
extends: cytospm-paper
out: runs/cytospm-overfit
vocabulary: [leukocytes]
start_from: random
text_encoder: minilm
crop: 128
steps: 300
batch: 4
learning_rate: 6.0e-4
warmup_steps: 30
structural_warmup_steps: 60
checkpoint_every: 100

data:
  - labels: runs/overfit.json     # written by benchmarks/overfit.py
    complete: true
