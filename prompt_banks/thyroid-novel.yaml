# The prompts are model-written and have not been reviewed by a pathologist.
description: Thyroid malignancies, which no model was trained on
domain: thyroid
system: The Bethesda System for Reporting Thyroid Cytopathology
classes:
  - name: Medullary carcinoma
    role: abnormal
    color: "#8e24aa"
    text:
      default: Medullary thyroid carcinoma
      cytospm: "Medullary thyroid carcinoma (Bethesda VI: Malignant)"
    aliases: [Thyroid gland-MTC]
    prompts:
      cell: [plasmacytoid cell, spindle cell, medium-sized cell, polygonal cell]
      cytoplasm: [granular cytoplasm, fine red granules, moderate cytoplasm]
      nucleus: [eccentric nucleus, round to oval nucleus, elongated nucleus, binucleation, enlarged nucleus]
      chromatin: [salt-and-pepper chromatin, coarse chromatin, no nucleoli]
      ratio: [moderate N:C ratio]
      arrangement: [single cells, loose groups, amyloid clumps]

  - name: Malignant tumour
    role: abnormal
    color: "#7b1f3a"
    text:
      default: Malignant thyroid tumour
      cytospm: Malignant (Bethesda VI)
    aliases: [Thyroid gland-Malignant tumour]
    prompts:
      cell: [large cell, pleomorphic cell, spindle cell, giant cell]
      cytoplasm: [dense cytoplasm, scant cytoplasm]
      nucleus: [markedly enlarged nucleus, irregular nuclear membrane, variable nuclear size, multinucleation,
        intranuclear pseudoinclusion]
      chromatin: [hyperchromatic nucleus, coarse chromatin, prominent nucleoli]
      ratio: [high N:C ratio]
      arrangement: [crowded groups, overlapping nuclei, necrotic background, mitotic figures]

  - name: Suspicious for malignancy
    role: abnormal
    color: "#f57c00"
    text:
      cytospm: Suspicious for malignancy (Bethesda V)
    aliases: [Thyroid gland-Suspicious for Malignancy]
    prompts:
      cell: [medium-sized cell, variably sized cells]
      cytoplasm: [scant cytoplasm, moderate cytoplasm, dense cytoplasm]
      nucleus: [enlarged nucleus, irregular nuclear membrane, oval nucleus, variable nuclear size,
        occasional nuclear grooves]
      chromatin: [uneven chromatin, granular chromatin, visible nucleoli]
      ratio: [increased N:C ratio]
      arrangement: [crowded groups, overlapping nuclei, sparse atypical groups, scant colloid]
