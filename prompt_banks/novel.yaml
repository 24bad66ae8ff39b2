# An example to copy and edit. The prompts are model-written and have not been reviewed by a pathologist.
description: An example of a vocabulary of your own
domain: thyroid                          # brings in this domain's benign and background classes as competitors
classes:
  - name: Medullary carcinoma            # shown to people
    text: Medullary thyroid carcinoma    # given to the model; the default is the name
    color: "#8e24aa"
    prompts:                             # by attribute, as here
      cell: [plasmacytoid cell, spindle cell]
      cytoplasm: [granular cytoplasm, moderate cytoplasm]
      nucleus: [eccentric nucleus, enlarged nucleus]
      chromatin: [salt-and-pepper chromatin, coarse chromatin]

  - name: Anaplastic carcinoma
    prompts:                             # or a flat list
      - large pleomorphic cell
      - markedly enlarged nucleus
      - irregular nuclear membrane
      - hyperchromatic nucleus
      - coarse chromatin
      - high N:C ratio

  - name: Oncocytic cell
    role: benign                         # abnormal (the default), benign, organism or background
    prompts: [large polygonal cell, abundant granular cytoplasm, round nucleus, prominent nucleoli]
