# The prompts are model-written and have not been reviewed by a pathologist.
description: Blood and inflammatory cells, as lite learned them from Romanowsky-stained films and lavage
classes:
  - name: Neutrophil
    role: background
    color: "#607d8b"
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
    prompts:
      cell: [very small cell, small round cell, tiny cell]
      cytoplasm: [scant cytoplasm, thin rim of cytoplasm, blue cytoplasm, agranular cytoplasm]
      nucleus: [small round nucleus, round nucleus, smooth nuclear membrane, unlobed nucleus, single nucleus]
      chromatin: [dark chromatin, dense chromatin, no nucleoli]
      ratio: [very high N:C ratio, nucleus fills the cell]
      arrangement: [single cells]

  - name: Eosinophil
    role: background
    color: "#8d7b74"
    prompts:
      cell: [small round cell, medium-sized leukocyte]
      cytoplasm: [orange-red granules, coarse cytoplasmic granules, eosinophilic cytoplasm,
        pink-orange cytoplasm, densely granular cytoplasm, refractile red granules, moderate cytoplasm]
      nucleus: [bilobed nucleus, lobed nucleus, eccentric nucleus, small nucleus]
      chromatin: [condensed chromatin, no nucleoli]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Basophil
    role: background
    color: "#6a51a3"
    prompts:
      cell: [small round cell, small leukocyte]
      cytoplasm: [dark purple granules, coarse cytoplasmic granules, dense cytoplasm, basophilic cytoplasm,
        granules hide the nucleus]
      nucleus: [lobed nucleus, irregular nuclear outline]
      chromatin: [dark chromatin, coarse chromatin]
      ratio: [high N:C ratio]
      arrangement: [single cells]

  - name: Monocyte
    role: background
    color: "#0097a7"
    prompts:
      cell: [medium-sized cell, round cell]
      cytoplasm: [grey-blue cytoplasm, moderate cytoplasm, finely vacuolated cytoplasm, agranular cytoplasm]
      nucleus: [kidney-shaped nucleus, indented nucleus, folded nucleus, large nucleus]
      chromatin: [fine chromatin, pale chromatin]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Macrophage
    role: benign
    color: "#00897b"
    prompts:
      cell: [medium to large cell, round cell, large round cell]
      cytoplasm: [abundant cytoplasm, foamy cytoplasm, vacuolated cytoplasm, grey-blue cytoplasm,
        ingested pigment]
      nucleus: [eccentric nucleus, oval nucleus, bean-shaped nucleus, medium-sized nucleus, unlobed nucleus]
      chromatin: [fine chromatin, pale chromatin, small nucleolus]
      ratio: [low N:C ratio]
      arrangement: [single cells, loose groups]

  - name: Mast cell
    role: background
    color: "#9e6ebd"
    prompts:
      cell: [medium-sized cell, round cell]
      cytoplasm: [dark purple granules, densely granular cytoplasm, dense cytoplasm, moderate cytoplasm]
      nucleus: [round nucleus, central nucleus, unlobed nucleus, pale nucleus]
      chromatin: [fine chromatin]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Erythroblast
    role: background
    color: "#a1662f"
    prompts:
      cell: [very small cell, round cell]
      cytoplasm: [smooth pink-grey cytoplasm, agranular cytoplasm, moderate cytoplasm]
      nucleus: [small round nucleus, pyknotic nucleus, eccentric nucleus, smooth nuclear membrane]
      chromatin: [very dark chromatin, dense chromatin]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Immature granulocyte
    role: background
    color: "#689f38"
    prompts:
      cell: [medium-sized cell, round cell]
      cytoplasm: [granular cytoplasm, moderate cytoplasm, pink-violet cytoplasm]
      nucleus: [oval nucleus, indented nucleus, eccentric nucleus, large nucleus]
      chromatin: [fine chromatin, small nucleolus]
      ratio: [moderate N:C ratio]
      arrangement: [single cells]

  - name: Red cell
    role: background
    color: "#c49a9a"
    text: Red blood cell
    prompts:
      cell: [red blood cell, small smooth disc, biconcave disc, anucleate disc]
      cytoplasm: [central pallor, uniform pink disc]
      nucleus: [no nucleus]

  - name: Debris
    role: background
    color: "#7f7f7f"
    prompts:
      cell: [amorphous debris, stain precipitate, dust particle, granular fragments, mucus strand, fibre,
        ink mark, air bubble, shapeless smudge, acellular material]
      nucleus: [no nucleus]
