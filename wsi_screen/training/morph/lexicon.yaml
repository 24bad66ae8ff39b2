# How morph's lexicon differs from lite's, which it starts from. All phrases are model-written.

# Concepts that morph measures otherwise, each named by its first phrase. Darkness is relative to normal nuclei.
measured:
  smooth nuclear membrane: {trait: irregularity, below: 0.05, soft: 0.018}
  slightly irregular nuclear membrane: {trait: irregularity, between: [0.03, 0.1], soft: 0.015}
  irregular nuclear membrane: {trait: irregularity, above: 0.05, soft: 0.02}
  indented nucleus: {trait: irregularity, between: [0.06, 0.2], soft: 0.02}
  lobed nucleus: {trait: lobed, above: 0.5, soft: 0.1}
  unlobed nucleus: {trait: lobed, below: 0.5, soft: 0.15}
  dark nucleus: {trait: darkness, above: 1.05, soft: 0.15}
  dark chromatin: {trait: darkness, above: 1.05, soft: 0.15}
  very dark nucleus: {trait: darkness, above: 1.25, soft: 0.18}
  mildly hyperchromatic nucleus: {trait: darkness, between: [0.85, 1.4], soft: 0.12}
  pale nucleus: {trait: darkness, below: 0.92, soft: 0.15}
  pale chromatin: {trait: darkness, below: 0.92, soft: 0.15}
  granular cytoplasm: {trait: granularity, above: 0.075, soft: 0.018}
  finely granular cytoplasm: {trait: granularity, between: [0.03, 0.08], soft: 0.012}
  agranular cytoplasm: {trait: granularity, below: 0.05, soft: 0.018}
  pink cytoplasm: {trait: warmth, above: 0.1, soft: 0.12}
  spindle cell: {trait: cell_elongation, above: 1.9, soft: 0.25}
  round to oval cell: {trait: cell_elongation, below: 1.7, soft: 0.25}
  polygonal cell: {trait: cell_irregularity, above: 0.05, soft: 0.02}
  round cell: {trait: cell_irregularity, below: 0.06, soft: 0.02}
  pale cytoplasm: {trait: density, below: 0.4, soft: 0.12}

# Nothing measures these on real cells, so their phrases are taught as unreadable.
unread_traits: [groove, inclusion, multinucleated, nucleoli]

concepts:
  - {trait: atypia, above: -0.85, soft: 1.2, noun: cell, words: [atypical, abnormal, dysplastic, suspicious],
     phrases: ["{|nuclear |cytological }atypia", "{atypical|abnormal} {nucleus|nuclei}", dyskaryosis]}
  - {trait: atypia, below: -0.85, soft: 1.2, noun: cell, words: [normal, benign, bland, unremarkable],
     phrases: [no atypia, "{bland|normal} {nucleus|nuclei}"]}

# Further phrases, for a concept or for a trained class.
also:
  high N:C ratio: ["{high|raised} {nuclear|nucleus} {to cytoplasm|cytoplasmic|cytoplasm} ratio", "high {NC ratio|N:C|N/C}"]
  low N:C ratio: ["low {nuclear|nucleus} {to cytoplasm|cytoplasmic|cytoplasm} ratio", "low {NC ratio|N:C|N/C}"]
  large nucleus: [larger nucleus, nucleomegaly, "large nuclear {size|area}"]
  very large nucleus: ["nuclear enlargement {three|3|four} times", "{massive|enormous|really big} {nucleus|nuclei}"]
  dark nucleus: [hyperchromatic, "darkly staining {nucleus|nuclei}"]
  tiny nucleus: [pyknotic, pyknosis]
  perinuclear halo: [koilocytes, koilocytosis, halo]
  vacuolated cytoplasm: [vacuolated, vacuoles, vacuolation]
  very large cell: ["squamous {cell|cells}"]
  crowded cell: ["{clusters|groups|sheets} of cells", "{cluster|clusters|crowding}", "{flat|monolayered} sheets", "{follicles|gland-like groups}"]
  small nucleus: [smaller nucleus, "small nuclear {size|area}"]
  Red cell: [RBC, "{|lysed |clotted }blood", clumped red cells]
  Debris: ["{carbon specks|clotting artefact|fibrin strands|ultrasound gel|starch granule|pollen grain|plant fibre|food particle}"]
  Neutrophil: [polymorph, polymorphs]
  Macrophage: [histiocyte, histiocytes]

unread:
  - "{|small cell |large cell |squamous cell |papillary |medullary |anaplastic |urothelial |metastatic |clear cell |high-grade }{carcinoma|tumour|neoplasm}"
  - "{adenocarcinoma|melanoma|lymphoma|mesothelioma|sarcoma|cancer|malignancy|thyroiditis|metaplasia|atrophy}"
  - "{|suspicious for |negative for }{malignancy|papillary carcinoma}"
  - "{follicular|mesothelial|urothelial|endocervical|endometrial|glandular|ciliated|goblet|plasma|malignant|tumour|decoy|Hurthle} {cell|cells}"
  - "{Candida|Trichomonas|Actinomyces|herpes|fungus|hyphae|yeast|virus|parasite|coccobacilli|lactobacilli|spores}"
  - "{pear-shaped|single|small|tiny|large} {organism|organisms}"
  - "{no|absent} nucleus"
  - "{variably sized|poorly preserved|crushed} cells"
  - "{hazy cytoplasm|evenly spaced nuclei|thick nuclear membrane}"
  - "{marginated|clock-face|cartwheel} chromatin"
  - "{clinging to|among|speared|stacked|fragmented} {squamous cells|neutrophils|lymphocytes}"
  - "{red-brown|grey-brown|eosinophilic|tangled|dark|woolly} {filaments|threads|spores|clumps}"
  - "{cilia|mitosis|keratin|colloid|amyloid|melanin|haemosiderin|crystals|casts|necrosis|cannibalism|cell-in-cell}"
