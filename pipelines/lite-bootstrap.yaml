# The first step towards lite: real labels and drawn cells. Its model labels the unlabelled cells for the
# second step. It hides the five held-out classes, so that lite-held-out.yaml can start here too.
architecture: lite
out: runs/lite-bootstrap
vocabulary: [cervical, leukocytes]
hide: [LSIL, HSIL, Lymphocyte, Eosinophil, Macrophage]
# A class is all of its prompts together, so they weigh almost alike. docs/accuracy.md has the ablation.
spm: {top_p: 0.05, top_q: 0, tau: 100, lambda1: 0.1, lambda2: 0.005}

steps: 1300
batch: 10
crop: 192
learning_rate: 2.0e-3
trunk_rate_share: 0.4
decay_from: 0.3
drawn_weight: 2.5
drawn_bloody: 0.55

data:
  - labels: ${WSI_SCREEN_DATA}/train/cric/train.csv
    mpp: 0.247
    weight: 5.6
    stretched: 0.03
    bloody: 0.1
    cells_darker_than: 1.3
    rename: {SCC: HSIL}                  # its few carcinoma cells come from one slide, so they get no class of their own
    # Outlining runs on into the mucus round these cells. The values are model-written.
    typical: {HSIL: {nc_ratio: 0.6, cell_um: 14}, ASC-H: {nc_ratio: 0.48, cell_um: 15}}
    # Nearly every squamous cell is marked, and what is left is mostly neutrophils.
    unlabelled: {NILM: 0, ASC-US: 0, LSIL: 0, ASC-H: 0, HSIL: 0, Neutrophil: 0.5, Macrophage: 0.02}
  - labels: ${WSI_SCREEN_DATA}/train/blood-pbc/train.json
    weight: 1.1
    stretched: 0.35
    red_cells_paler_than: 0.6
  - labels: ${WSI_SCREEN_DATA}/train/bal-equine/train.json
    weight: 0.4
    bloody: 0.35
  - images: ${WSI_SCREEN_DATA}/slides/csf-breast-pap.svs
    fields: 90
    weight: 0.5
    stretched: 0.2
    bloody: 0.5
    cells_darker_than: 0.45
    unlabelled: &mostly-tumour
      {NILM: 0, ASC-US: 0, LSIL: 0, Neutrophil: 0.01, Lymphocyte: 0.03, Macrophage: 0.05, Monocyte: 0.02,
       Eosinophil: 0, Basophil: 0, Mast cell: 0, Erythroblast: 0, Immature granulocyte: 0}
  - images: ${WSI_SCREEN_DATA}/slides/smear-giemsa.svs
    fields: 40
    red_cells_paler_than: 1.15
    cells_darker_than: 1.6
    weight: 0.9
    stretched: 0.7
    bloody: 0.4
    unlabelled: *mostly-tumour
  - images: ${WSI_SCREEN_DATA}/slides/csf-sparse-mgg.svs
    fields: 160
    red_cells_paler_than: 0.25
    weight: 0.3
    stretched: 0.4
    bloody: 0.5
    unlabelled: {NILM: 0, ASC-US: 0, LSIL: 0, ASC-H: 0, HSIL: 0}
grounding_crops: 0   # left to the last step
naming_crops: 300
general_crops: 100
