# The prompts are model-written and have not been reviewed by a pathologist.
description: Metastatic carcinomas, which no model was trained on
domain: serous
system: The International System for Reporting Serous Fluid Cytopathology (TIS)
classes:
  - name: Metastatic breast carcinoma
    role: abnormal
    color: "#c2185b"
    text:
      cytospm: "Malignant, secondary (MAL-S): Metastatic breast carcinoma"
    aliases: [Serous effusion-Breast cancer]
    prompts:
      cell: [medium to large cell, round cell, monotonous cells]
      cytoplasm: [moderate cytoplasm, dense cytoplasm, targetoid vacuole, intracytoplasmic lumen]
      nucleus: [enlarged nucleus, large nucleus, eccentric nucleus, slightly irregular nuclear membrane]
      chromatin: [hyperchromatic nucleus, granular chromatin, prominent nucleoli]
      ratio: [high N:C ratio]
      arrangement: [cannonball clusters, smooth community border, single files, cohesive groups]

  - name: Metastatic ovarian carcinoma
    role: abnormal
    color: "#8e24aa"
    text:
      cytospm: "Malignant, secondary (MAL-S): Metastatic ovarian carcinoma"
    aliases: [Serous effusion-Ovarian cancer]
    prompts:
      cell: [large cell, pleomorphic cell]
      cytoplasm: [large clear vacuoles, vacuolated cytoplasm, abundant cytoplasm]
      nucleus: [markedly enlarged nucleus, eccentric nucleus, irregular nuclear membrane,
        variable nuclear size]
      chromatin: [coarse chromatin, hyperchromatic nucleus, macronucleolus]
      ratio: [high N:C ratio]
      arrangement: [papillary fragments, three-dimensional clusters, overlapping nuclei, psammoma bodies,
        slit-like spaces]

  - name: Metastatic adenocarcinoma
    role: abnormal
    color: "#b2182b"
    text:
      cytospm: "Malignant, secondary (MAL-S): Metastatic adenocarcinoma"
    aliases: [Serous effusion-adenocarcinoma]
    prompts:
      cell: [large cell, round cell, columnar cell]
      cytoplasm: [vacuolated cytoplasm, mucin vacuole, delicate cytoplasm, moderate cytoplasm]
      nucleus: [large nucleus, eccentric nucleus, irregular nuclear membrane, variable nuclear size]
      chromatin: [vesicular chromatin, prominent nucleoli, macronucleolus]
      ratio: [high N:C ratio]
      arrangement: [three-dimensional clusters, gland-like groups, overlapping nuclei,
        smooth community border]
