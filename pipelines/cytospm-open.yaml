# The paper's network and objective on open data, cut down to under an hour on one core.
# It shows that the recipe learns real cells, and is no model to screen with. docs/cytospm.md has its figures.
extends: cytospm-paper
out: runs/cytospm-open
vocabulary: [cervical, leukocytes]
text_encoder: minilm

letterbox: false
mpp: 0.75
crop: 96
point_box_um: 16
frozen_stages: 2
steps: 1200
batch: 16
learning_rate: 4.0e-4
warmup_steps: 100
structural_warmup_steps: 200
checkpoint_every: 100

data:
  - labels: ${WSI_SCREEN_DATA}/train/cric/train.csv
    mpp: 0.247
    weight: 18
    rename: {SCC: HSIL}
  - labels: ${WSI_SCREEN_DATA}/train/blood-pbc/train.json
  - labels: ${WSI_SCREEN_DATA}/train/bal-equine/train.json
    weight: 18
