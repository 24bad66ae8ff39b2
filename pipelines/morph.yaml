# The default model. See models/morph/README.md.
architecture: morph
out: runs/morph
vocabulary: [cervical, leukocytes]
seed: 0
calibration_share: 0.1

steps: 1400   # with more, it learns the few abnormal cells by heart
batch: 64
learning_rate: 1.0e-3
trunk_rate_share: 0.14
decay_from: 0.2
warmup_steps: 60
drawn_weight: 0.75

data:
  - labels: ${WSI_SCREEN_DATA}/train/cric/train.csv
    mpp: 0.247
    weight: 5.4
    rename: {SCC: HSIL}   # its few carcinoma cells come from one slide, so they get no class of their own
    calibrate_on: [cric_072, cric_086, cric_096]   # high-grade cells, of which the usual slice has none
  - diagnoses: ${WSI_SCREEN_DATA}/train/lbc/fields.csv
    mpp: 0.45
    weight: 2.6
  - masks: ${WSI_SCREEN_DATA}/train/lbc-nuclei/train
    mpp: 0.6
    weight: 0.05
  - labels: ${WSI_SCREEN_DATA}/train/blood-pbc/train.json
    weight: 0.95
    air_dried: true
    red_cells_paler_than: 0.6
  - labels: ${WSI_SCREEN_DATA}/train/bal-equine/train.json
    weight: 0.35
    air_dried: true
  - images: ${WSI_SCREEN_DATA}/slides/csf-breast-pap.svs
    fields: 70
    weight: 0.35
    tumour_above_um2: 95
  - images: ${WSI_SCREEN_DATA}/slides/csf-sparse-mgg.svs
    fields: 100
    weight: 0.05
    air_dried: true
    red_cells_paler_than: 0.25
  - images: ${WSI_SCREEN_DATA}/slides/smear-giemsa.svs
    fields: 12
    weight: 0.15
    air_dried: true
    red_cells_paler_than: 1.15
    tumour_above_um2: 55
