# The prompts are model-written and have not been reviewed by a pathologist.
description: Lung carcinoma types, which no model was trained on
domain: respiratory
system: Papanicolaou Society of Cytopathology (PSC) system for respiratory cytology
classes:
  - name: Squamous cell carcinoma
    role: abnormal
    color: "#e6550d"
    text:
      cytospm: "Positive for malignancy (PSC Category VI: Malignant): Squamous cell carcinoma"
    aliases: [respiratory tract-Squamous cell carcinoma]
    prompts:
      cell: [pleomorphic cell, spindle cell, tadpole cell, sharp cell borders]
      cytoplasm: [dense orange cytoplasm, keratinised cytoplasm, dense cytoplasm]
      nucleus: [enlarged nucleus, irregular nuclear membrane, angular nucleus, variable nuclear size]
      chromatin: [ink-dark nucleus, hyperchromatic nucleus, coarse chromatin]
      ratio: [high N:C ratio]
      arrangement: [keratin pearls, single cells, crowded sheets, necrotic background]

  - name: Adenocarcinoma
    role: abnormal
    color: "#b2182b"
    text:
      cytospm: "Positive for malignancy (PSC Category VI: Malignant): Adenocarcinoma"
    aliases: [respiratory tract-adenocarcinoma]
    prompts:
      cell: [large cell, round cell, columnar cell]
      cytoplasm: [vacuolated cytoplasm, mucin vacuole, delicate cytoplasm, moderate cytoplasm]
      nucleus: [large nucleus, eccentric nucleus, irregular nuclear membrane, variable nuclear size]
      chromatin: [vesicular chromatin, prominent nucleoli, macronucleolus]
      ratio: [high N:C ratio]
      arrangement: [three-dimensional clusters, gland-like groups, overlapping nuclei,
        smooth community border]

  - name: Small cell carcinoma
    role: abnormal
    color: "#8e24aa"
    text:
      cytospm: "Positive for malignancy (PSC Category VI: Malignant): Small cell carcinoma"
    aliases: [respiratory tract-Small cell carcinoma]
    prompts:
      cell: [small cell, round to oval cell, fragile cell]
      cytoplasm: [scant cytoplasm, barely visible cytoplasm, paranuclear blue bodies]
      nucleus: [moulded nuclei, angular nucleus, medium-sized nucleus, bare nuclei]
      chromatin: [salt-and-pepper chromatin, hyperchromatic nucleus, no nucleoli]
      ratio: [very high N:C ratio, nucleus fills the cell]
      arrangement: [crowded groups, single files, crush streaks, necrotic background]
