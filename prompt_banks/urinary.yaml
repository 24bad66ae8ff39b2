# The prompts are model-written and have not been reviewed by a pathologist.
# `models: [lite]` marks a class that cytospm never learned in this domain, and that would only steal its cells.
# `where` has the Paris System's N:C ratios. It applies with models that measure cells.
description: Voided and instrumented urine
domain: urinary
system: The Paris System for Reporting Urinary Cytology
categories:
  - Nondiagnostic
  - Negative for high-grade urothelial carcinoma (NHGUC)
  - Atypical urothelial cells (AUC)
  - Suspicious for high-grade urothelial carcinoma (SHGUC)
  - High-grade urothelial carcinoma (HGUC)
  - Other malignancy
classes:
  - name: High-grade urothelial carcinoma
    role: abnormal
    color: "#b2182b"
    text:
      cytospm: Urinary cytology - High-grade urothelial carcinoma (HGUC)
    aliases: [HGUC, Urine-HGUC]
    where: [nc_ratio >= 0.7]
    prompts:
      cell: [pleomorphic cell, medium-sized cell]
      cytoplasm: [scant cytoplasm, thin rim of cytoplasm, dense cytoplasm]
      nucleus: [markedly enlarged nucleus, large nucleus, irregular nuclear membrane, jagged nuclear outline,
        variable nuclear size]
      chromatin: [markedly hyperchromatic nucleus, dark nucleus, coarse chromatin, clumped chromatin]
      ratio: [very high N:C ratio, high N:C ratio, nucleus fills the cell]
      arrangement: [crowded groups, single cells, necrotic background]

  - name: Suspicious for high-grade carcinoma
    role: abnormal
    color: "#e6550d"
    text:
      default: Suspicious for high-grade urothelial carcinoma
      cytospm: Urinary cytology - Suspicious for high-grade urothelial carcinoma (SHGUC)
    aliases: [SHGUC, Urine-SHGUC]
    where: [nc_ratio >= 0.7]
    prompts:
      cell: [medium-sized cell, round to oval cell]
      cytoplasm: [scant cytoplasm, dense cytoplasm, thin rim of cytoplasm]
      nucleus: [enlarged nucleus, large nucleus, irregular nuclear membrane, eccentric nucleus]
      chromatin: [hyperchromatic nucleus, dark nucleus, clumped chromatin, coarse chromatin]
      ratio: [high N:C ratio, increased N:C ratio]
      arrangement: [few atypical cells, single cells, small groups]

  - name: Atypical urothelial cell
    role: abnormal
    color: "#e69f00"
    text:
      cytospm: Urinary cytology - Atypical urothelial cells (AUC)
    aliases: [AUC, Urine-AUC]
    grade: low
    where: [nc_ratio >= 0.5]
    prompts:
      cell: [medium-sized cell, round to oval cell]
      cytoplasm: [moderate cytoplasm, homogeneous cytoplasm, dense cytoplasm]
      nucleus: [enlarged nucleus, mildly enlarged nucleus, slightly irregular nuclear membrane, oval nucleus,
        eccentric nucleus]
      chromatin: [mild hyperchromasia, granular chromatin, uneven chromatin, small nucleolus]
      ratio: [increased N:C ratio, nucleus fills half the cell]
      arrangement: [single cells, small groups]

  - name: Benign urothelial cell
    role: benign
    color: "#1f77b4"
    text:
      cytospm: Urinary cytology - Negative for high-grade urothelial carcinoma (NHGUC, Paris System)
    aliases: [NHGUC, Urine-NHGUC]
    prompts:
      cell: [large umbrella cell, oval cell, medium to large cell]
      cytoplasm: [abundant cytoplasm, moderate cytoplasm, finely vacuolated cytoplasm, translucent cytoplasm]
      nucleus: [round nucleus, central nucleus, smooth nuclear membrane, small nucleus,
        occasional binucleation]
      chromatin: [fine chromatin, pale chromatin, even chromatin, small nucleolus]
      ratio: [low N:C ratio]
      arrangement: [single cells, flat loose sheets]

  - name: Squamous epithelial cell
    role: benign
    color: "#2ca02c"
    models: [lite]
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
