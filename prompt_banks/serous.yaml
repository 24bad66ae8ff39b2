# The prompts are model-written and have not been reviewed by a pathologist.
# `models: [lite]` marks a class that cytospm never learned in this domain, and that would only steal its cells.
description: Pleural, peritoneal and pericardial fluids
domain: serous
system: The International System for Reporting Serous Fluid Cytopathology (TIS)
categories:
  - Nondiagnostic (ND)
  - Negative for malignancy (NFM)
  - Atypia of undetermined significance (AUS)
  - Suspicious for malignancy (SFM)
  - Malignant, primary (MAL-P)
  - Malignant, secondary (MAL-S)
classes:
  - name: Atypical or malignant cell
    role: abnormal
    color: "#d62728"
    text:
      cytospm: Serous fluid cytology - Atypical, suspicious, or malignant cells, NOS
    aliases: [Serous effusion-Diseased cells]
    prompts:
      cell: [large cell, pleomorphic cell]
      cytoplasm: [scant cytoplasm, dense cytoplasm, irregular vacuoles]
      nucleus: [markedly enlarged nucleus, large nucleus, irregular nuclear membrane, variable nuclear size,
        eccentric nucleus]
      chromatin: [hyperchromatic nucleus, coarse chromatin, uneven chromatin, prominent nucleoli]
      ratio: [high N:C ratio, increased N:C ratio]
      arrangement: [three-dimensional clusters, overlapping nuclei, crowded groups]

  - name: Negative for malignancy
    role: benign
    color: "#1f77b4"
    text:
      default: Benign mesothelial cell
      cytospm: Serous fluid cytology - Negative for malignancy (NFM)
    aliases: [Serous effusion-Negative samples]
    prompts:
      cell: [round cell, medium-sized cell, lacy cell border]
      cytoplasm: [moderate cytoplasm, two-tone cytoplasm, dense perinuclear cytoplasm, blue-green cytoplasm]
      nucleus: [central nucleus, round nucleus, smooth nuclear membrane, medium-sized nucleus,
        occasional binucleation]
      chromatin: [fine chromatin, even chromatin, small nucleolus]
      ratio: [moderate N:C ratio]
      arrangement: [windows between cells, flat sheets, single cells]

  - name: Macrophage
    role: benign
    color: "#00897b"
    models: [lite]
    prompts:
      cell: [medium to large cell, round cell, large round cell]
      cytoplasm: [abundant cytoplasm, foamy cytoplasm, vacuolated cytoplasm, grey-blue cytoplasm,
        ingested pigment]
      nucleus: [eccentric nucleus, oval nucleus, bean-shaped nucleus, medium-sized nucleus, unlobed nucleus]
      chromatin: [fine chromatin, pale chromatin, small nucleolus]
      ratio: [low N:C ratio]
      arrangement: [single cells, loose groups]

  - name: Neutrophil
    role: background
    color: "#607d8b"
    models: [lite]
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
    models: [lite]
    prompts:
      cell: [very small cell, small round cell, tiny cell]
      cytoplasm: [scant cytoplasm, thin rim of cytoplasm, blue cytoplasm, agranular cytoplasm]
      nucleus: [small round nucleus, round nucleus, smooth nuclear membrane, unlobed nucleus, single nucleus]
      chromatin: [dark chromatin, dense chromatin, no nucleoli]
      ratio: [very high N:C ratio, nucleus fills the cell]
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

  - name: Debris
    role: background
    color: "#7f7f7f"
    models: [lite]
    prompts:
      cell: [amorphous debris, stain precipitate, dust particle, granular fragments, mucus strand, fibre,
        ink mark, air bubble, shapeless smudge, acellular material]
      nucleus: [no nucleus]
