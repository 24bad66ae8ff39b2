# The prompts are model-written and have not been reviewed by a pathologist.
# `models: [lite]` marks a class that cytospm never learned in this domain, and that would only steal its cells.
description: Fine-needle aspirates of the thyroid
domain: thyroid
system: The Bethesda System for Reporting Thyroid Cytopathology
adequacy:
  description: At least six groups of ten or more well-preserved follicular cells
  classes: [Follicular cell, Benign follicular group]
  cells: 10
  groups: 6
  waived_by_atypia: true
categories:
  - I. Nondiagnostic
  - II. Benign
  - III. Atypia of undetermined significance
  - IV. Follicular neoplasm
  - V. Suspicious for malignancy
  - VI. Malignant
classes:
  - name: Papillary carcinoma
    role: abnormal
    color: "#b2182b"
    text:
      default: Papillary thyroid carcinoma
      cytospm: "Thyroid cytopathology - Papillary thyroid carcinoma (Bethesda VI: Malignant)"
    aliases: [PTC, Thyroid gland-PTC]
    prompts:
      cell: [medium-sized cell, cuboidal cell]
      cytoplasm: [moderate cytoplasm, dense squamoid cytoplasm]
      nucleus: [enlarged nucleus, oval nucleus, elongated nucleus, nuclear grooves,
        intranuclear pseudoinclusion, irregular nuclear membrane]
      chromatin: [pale chromatin, powdery chromatin, marginal micronucleoli]
      ratio: [increased N:C ratio]
      arrangement: [papillary fragments, crowded sheets, overlapping nuclei, swirls, psammoma bodies]

  - name: Suspicious for papillary carcinoma
    role: abnormal
    color: "#e6550d"
    text:
      cytospm: "Thyroid cytopathology - Suspicious for papillary thyroid carcinoma (Bethesda V: Suspicious for malignancy)"
    aliases: [Thyroid gland-SPTC]
    prompts:
      cell: [medium-sized cell, cuboidal cell]
      cytoplasm: [moderate cytoplasm, scant cytoplasm, delicate cytoplasm]
      nucleus: [mildly enlarged nucleus, oval nucleus, occasional nuclear grooves,
        slightly irregular nuclear membrane, no pseudoinclusions]
      chromatin: [pale chromatin, fine chromatin, small nucleolus]
      ratio: [increased N:C ratio]
      arrangement: [crowded sheets, overlapping nuclei, focal nuclear moulding, sparse atypical groups]

  - name: Atypia of undetermined significance
    role: abnormal
    color: "#e69f00"
    text:
      default: Follicular cell atypia
      cytospm: Thyroid cytopathology - Atypia of undetermined significance (AUS; Bethesda III)
    aliases: [AUS, Thyroid gland-AUC]
    grade: low
    prompts:
      cell: [small cell, oncocytic cell]
      cytoplasm: [scant cytoplasm, granular cytoplasm, moderate cytoplasm]
      nucleus: [mildly enlarged nucleus, round to oval nucleus, slightly irregular nuclear membrane,
        rare nuclear grooves, variable nuclear size]
      chromatin: [slightly pale chromatin, fine chromatin, small nucleolus]
      ratio: [increased N:C ratio]
      arrangement: [microfollicles, crowded groups, mild nuclear overlap, scant colloid]

  - name: Benign follicular group
    role: benign
    color: "#2ca02c"
    text:
      cytospm: Thyroid cytopathology - Benign (Bethesda II)
    aliases: [Thyroid gland-Negative samples]
    prompts:
      cell: [epithelial cell, cuboidal cell]
      cytoplasm: [delicate cytoplasm, moderate cytoplasm]
      nucleus: [small round nucleus, bland nucleus, smooth nuclear membrane, no nuclear grooves,
        no pseudoinclusions]
      chromatin: [even chromatin, finely granular chromatin, no nucleoli]
      ratio: [moderate N:C ratio]
      arrangement: [flat honeycomb sheets, macrofollicles, abundant colloid]

  # Described broadly, since in an aspirate a bland epithelial cell is follicular whatever the stain makes of it.
  - name: Follicular cell
    role: benign
    color: "#1f77b4"
    text:
      default: Thyroid follicular cell
      cytospm: Thyroid cytopathology - Follicular epithelial cell
    aliases: [Thyroid gland-FC]
    prompts:
      cell: [epithelial cell, cuboidal cell]
      cytoplasm: [scant to moderate cytoplasm, indistinct cell borders]
      nucleus: [round to oval nucleus, small to medium-sized nucleus, bland nucleus, smooth nuclear membrane]
      chromatin: [even chromatin, finely granular chromatin, no nucleoli]
      arrangement: [cohesive groups, flat sheets, single cells]

  - name: Macrophage
    role: benign
    color: "#00897b"
    text:
      cytospm: Thyroid cytopathology - Macrophage
    aliases: [Thyroid gland-Macrophages]
    prompts:
      cell: [medium to large cell, round cell, large round cell]
      cytoplasm: [abundant cytoplasm, foamy cytoplasm, vacuolated cytoplasm, grey-blue cytoplasm,
        ingested pigment]
      nucleus: [eccentric nucleus, oval nucleus, bean-shaped nucleus, medium-sized nucleus, unlobed nucleus]
      chromatin: [fine chromatin, pale chromatin, small nucleolus]
      ratio: [low N:C ratio]
      arrangement: [single cells, loose groups]

  - name: Nondiagnostic material
    role: background
    color: "#8d7b74"
    text:
      cytospm: Thyroid cytopathology - Nondiagnostic or unsatisfactory specimen (Bethesda I)
    aliases: [Thyroid gland-NS]
    prompts:
      cell: [obscuring blood, clotting artefact, air-dried smudge, ultrasound gel, crushed cells,
        cyst fluid only, acellular material, amorphous debris, stain precipitate, poorly preserved cells,
        fibrin strands, thick unreadable area, clumped red cells, lysed blood, granular debris,
        skeletal muscle fragment, dust particle]
      nucleus: [no nucleus]
      arrangement: [too few follicular cells]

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
