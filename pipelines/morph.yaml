# The default model. See models/morph/README.md.
architecture: morph
out: runs/morph
vocabulary: [cervical, leukocytes]
seed: 0
calibration_share: 0.1

detector: {steps: 5400, batch: 12, learning_rate: 1.5e-3}

# The encoder
steps: 1800   # with many more, it learns the few abnormal cells by heart
batch: 80
learning_rate: 1.0e-3
trunk_rate_share: 0.14
decay_from: 0.2
warmup_steps: 60
drawn_weight: 0.7
pasted_weight: 1.8

data:
  - labels: ${WSI_SCREEN_DATA}/train/cric/train.csv
    mpp: 0.247
    weight: 5.4
    detector_weight: 4
    squames_marked: true
    rename: {SCC: HSIL}   # its few carcinoma cells come from one slide, so they get no class of their own
    calibrate_on: [cric_072, cric_086, cric_096]   # high-grade cells, of which the usual slice has none
  - diagnoses: ${WSI_SCREEN_DATA}/train/lbc/fields.csv
    mpp: 0.45
    weight: 2.6
    detector_weight: 2
  - masks: ${WSI_SCREEN_DATA}/train/lbc-nuclei/train
    mpp: 0.6
    weight: 0.05
    detector_weight: 0.5
  - {masks: "${WSI_SCREEN_DATA}/train/crowded-nuclei", prefix: bowl, mpp: 0.4, complete: true, weight: 0.05}
  - masks: ${WSI_SCREEN_DATA}/train/crowded-nuclei
    prefix: tnbc
    mpp: 0.25
    complete: true
    weight: 0.03
    detector_weight: 0.4
  - labels: ${WSI_SCREEN_DATA}/train/blood-pbc/train.json
    attributes: ${WSI_SCREEN_DATA}/train/blood-pbc/attributes.csv
    weight: 1.2
    detector_weight: 0.5
    air_dried: true
    purple_above: 0.5
  - labels: ${WSI_SCREEN_DATA}/train/packed-blood/train.json
    complete: true
    blood: true
    air_dried: true
    weight: 0.15
    detector_weight: 2
  - images: ${WSI_SCREEN_DATA}/train/red-cells
    mpp: 0.38
    blood: true
    air_dried: true
    purple_above: 0.5   # one field in 25 has a leukocyte, which is not marked
    weight: 0.01
    detector_weight: 0.5
  - labels: ${WSI_SCREEN_DATA}/train/bal-equine/train.json
    weight: 0.35
    detector_weight: 0.4
    air_dried: true
  - images: ${WSI_SCREEN_DATA}/slides/csf-breast-pap.svs
    fields: 70
    weight: 0.35
    tumour_above_um2: 95
  - images: ${WSI_SCREEN_DATA}/slides/csf-sparse-mgg.svs
    fields: 100
    weight: 0.05
    detector_weight: 0.3
    air_dried: true
    purple_above: 0.35
  - images: ${WSI_SCREEN_DATA}/slides/smear-giemsa.svs
    fields: 60
    weight: 0.15
    detector_weight: 1.5
    air_dried: true
    purple_above: 0.85
    tumour_above_um2: 55
