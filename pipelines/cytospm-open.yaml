# The paper's network and objective on open data, cut down to minutes on one core.
# It shows that the recipe learns real cells, and is no model to screen with. docs/cytospm.md has its figures.
extends: cytospm-paper
out: runs/cytospm-open
vocabulary: [cervical, leukocytes]
text_encoder: minilm

letterbox: false
mpp: 0.75
crop: 96
point_box_um: 16
frozen_stages: 4
steps: 400
batch: 16
learning_rate: 1.5e-3
warmup_steps: 40
decay_from: 0.375
structural_warmup_steps: 100
checkpoint_every: 50

data:
  - labels: ${WSI_SCREEN_DATA}/train/cric/train.csv
    mpp: 0.247
    weight: 18
    rename: {SCC: HSIL}
  - labels: ${WSI_SCREEN_DATA}/train/blood-pbc/train.json
  - labels: ${WSI_SCREEN_DATA}/train/bal-equine/train.json
    weight: 18
