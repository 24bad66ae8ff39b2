# The prompts are model-written and have not been reviewed by a pathologist.
# `models: [lite]` marks a class that cytospm never learned in this domain, and that would only steal its cells.
description: Sputum, brushings, washings and lavage
domain: respiratory
system: Papanicolaou Society of Cytopathology (PSC) system for respiratory cytology
categories:
  - I. Nondiagnostic
  - II. Negative for malignancy
  - III. Atypical
  - IV. Neoplastic, benign or of undetermined malignant potential
  - V. Suspicious for malignancy
  - VI. Malignant
classes:
  - name: Atypical or malignant cell
    role: abnormal
    color: "#d62728"
    text:
      cytospm: Respiratory tract cytology - Atypical or malignant cells, NOS
    aliases: [respiratory tract-Diseased cells]
    prompts:
      cell: [large cell, pleomorphic cell]
      cytoplasm: [scant cytoplasm, dense cytoplasm, irregular vacuoles]
      nucleus: [markedly enlarged nucleus, large nucleus, irregular nuclear membrane, variable nuclear size,
        eccentric nucleus]
      chromatin: [hyperchromatic nucleus, coarse chromatin, uneven chromatin, prominent nucleoli]
      ratio: [high N:C ratio, increased N:C ratio]
      arrangement: [three-dimensional clusters, overlapping nuclei, crowded groups]

  - name: Alveolar macrophage
    role: benign
    color: "#00897b"
    text:
      default: Macrophage
      cytospm: Respiratory tract cytology - Alveolar macrophage
    aliases: [respiratory tract-Alveolar macrophages]
    prompts:
      cell: [medium to large cell, round cell, large round cell]
      cytoplasm: [abundant cytoplasm, foamy cytoplasm, vacuolated cytoplasm, grey-blue cytoplasm,
        ingested pigment]
      nucleus: [eccentric nucleus, oval nucleus, bean-shaped nucleus, medium-sized nucleus, unlobed nucleus]
      chromatin: [fine chromatin, pale chromatin, small nucleolus]
      ratio: [low N:C ratio]
      arrangement: [single cells, loose groups]

  - name: Ciliated columnar cell
    role: benign
    color: "#1f77b4"
    text:
      cytospm: Respiratory tract cytology - Ciliated respiratory epithelial cell
    aliases: [respiratory tract-Ciliated columnar epithelial cells]
    prompts:
      cell: [columnar cell, elongated cell, tapering tail, tuft of cilia, terminal bar]
      cytoplasm: [moderate cytoplasm, blue-green cytoplasm, homogeneous cytoplasm]
      nucleus: [basal nucleus, eccentric nucleus, oval nucleus, smooth nuclear membrane, medium-sized nucleus]
      chromatin: [fine chromatin, even chromatin, small nucleolus]
      ratio: [moderate N:C ratio]
      arrangement: [palisaded strips, single cells]

  - name: Squamous epithelial cell
    role: benign
    color: "#2ca02c"
    text:
      cytospm: Respiratory tract cytology - Squamous epithelial cell
    aliases: [respiratory tract-Squamous epithelial cells]
    prompts:
      cell: [large polygonal cell, flat squamous cell, very large cell]
      cytoplasm: [abundant cytoplasm, thin translucent cytoplasm, pink or blue-green cytoplasm,
        no perinuclear halo]
      nucleus: [small nucleus, round to oval nucleus, smooth nuclear membrane, central nucleus,
        single nucleus, pyknotic nucleus]
      chromatin: [fine chromatin, evenly distributed chromatin, no nucleoli]
      ratio: [very low N:C ratio, low N:C ratio]
      arrangement: [single cells, flat loose sheets]

  - name: Neutrophil
    role: background
    color: "#607d8b"
    text:
      cytospm: Respiratory tract cytology - Neutrophil
    aliases: [respiratory tract-Neutrophil]
    prompts:
      cell: [small round cell, small leukocyte, polymorphonuclear cell]
      cytoplasm: [pale cytoplasm, faintly granular cytoplasm, thin rim of cytoplasm, translucent cytoplasm]
      nucleus: [multilobed nucleus, segmented nucleus, small nuclear lobes, irregular nuclear outline,
        small nucleus]
      chromatin: [dark chromatin, condensed chromatin, no nucleoli]
      ratio: [moderate N:C ratio]
      arrangement: [single cells, scattered cells]

  - name: Lymphocyte
    role: background
    color: "#5c6bc0"
    text:
      cytospm: Respiratory tract cytology - Lymphocyte
    aliases: [respiratory tract-Lymphocyte]
    prompts:
      cell: [very small cell, small round cell, tiny cell]
      cytoplasm: [scant cytoplasm, thin rim of cytoplasm, blue cytoplasm, agranular cytoplasm]
      nucleus: [small round nucleus, round nucleus, smooth nuclear membrane, unlobed nucleus, single nucleus]
      chromatin: [dark chromatin, dense chromatin, no nucleoli]
      ratio: [very high N:C ratio, nucleus fills the cell]
      arrangement: [single cells]

  - name: Debris
    role: background
    color: "#7f7f7f"
    text:
      cytospm: Respiratory tract cytology - Contaminant and debris
    aliases: [respiratory tract-Impurity]
    prompts:
      cell: [amorphous debris, stain precipitate, dust particle, granular fragments, mucus strand, fibre,
        ink mark, air bubble, shapeless smudge, acellular material, carbon specks, plant fibre,
        starch granule, pollen grain, food particle, refractile crystal, mucoid film, cellular debris]
      nucleus: [no nucleus]

  - name: Eosinophil
    role: background
    color: "#8d7b74"
    models: [lite]
    prompts:
      cell: [small round cell, medium-sized leukocyte]
      cytoplasm: [orange-red granules, coarse cytoplasmic granules, eosinophilic cytoplasm,
        pink-orange cytoplasm, densely granular cytoplasm, refractile red granules, moderate cytoplasm]
      nucleus: [bilobed nucleus, lobed nucleus, eccentric nucleus, small nucleus]
      chromatin: [condensed chromatin, no nucleoli]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Red cell
    role: background
    color: "#c49a9a"
    text: Red blood cell
    models: [lite]
    prompts:
      cell: [red blood cell, small smooth disc, biconcave disc, anucleate disc]
      cytoplasm: [central pallor, uniform pink disc]
      nucleus: [no nucleus]
