# A cytologist's terms, and the descriptions that they stand for. Model-written, and not reviewed by a pathologist.
# `a | b` gives a term several names. A description uses the features of lexicon.yaml, and other terms. It keeps to what
# defines the term: if that is something that the model cannot see, the term is refused. A match is a resemblance, and no
# diagnosis. Add your own terms, or replace these, under `glossary:` in a vocabulary.

General:
  pyknotic | pyknosis | pyknotic nucleus: tiny dark nucleus
  bare nucleus | naked nucleus | free nucleus | stripped nucleus: minimal cytoplasm
  nucleus fills the cell | nucleus occupies most of the cell | nucleus takes up most of the cell | nucleus nearly fills the cell: very high N:C ratio
  nucleus fills half the cell: high N:C ratio
  nucleus three times normal size: very large nucleus
  unlobed | unsegmented | non-lobed: not lobed
  single nucleus: not binucleated
  mononuclear: leukocyte, not lobed
  pleomorphic | pleomorphism: large irregular nucleus, atypical
  malignant | malignancy | tumour | cancer | carcinoma | neoplastic: very atypical, large nucleus, raised N:C ratio
  keratinised | keratinising | keratinisation | keratin: squamous, dense orange cytoplasm
  mature: very large cell, low N:C ratio
  immature: raised N:C ratio
  mature chromatin: condensed chromatin
  immature chromatin: open chromatin
  anaplastic: pleomorphic, malignant
  plasmacytoid: oval cell, eccentric round nucleus, moderate cytoplasm
  signet ring: epithelial, vacuolated cytoplasm, very eccentric nucleus
  cuboidal: epithelial, small or medium-sized cell
  columnar | cylindrical | columnar epithelium: glandular, elongated cell, eccentric nucleus
  glandular: epithelial, not atypical, not very dark, raised N:C ratio, medium-sized nucleus
  adenocarcinoma | malignant glandular: malignant, vacuolated cytoplasm, prominent nucleoli
  reactive | reparative | repair: large nucleus, prominent nucleoli

Architecture:
  honeycomb | honeycombed | honeycombing: flat group, evenly spaced nuclei, uniform nuclei
  monolayer: flat group
  syncytium | syncytia | syncytial: crowded group, disordered nuclei
  hyperchromatic crowded group | HCG: dark group, crowded group
  papillary | papilla | papillae | papillary frond: large branching group, crowded group
  micropapillary: small rounded crowded group
  cell ball | ball of cells | cannonball | morula | morulae | spheroid | smooth community border: rounded thick group
  acinus | acini | acinar | rosette | gland-like | gland: small group, nuclei round a lumen
  strip | picket fence | palisade | palisaded | palisading: elongated group, evenly spaced nuclei
  pseudostratified | pseudostratification: elongated crowded group, elongated nuclei
  feathering | feathered edge: ragged crowded group, elongated nuclei
  single file | Indian file | cord | trabecula | trabeculae | trabecular: very elongated group
  moulding | moulded: very crowded group, scant cytoplasm, irregular nuclear membrane

Cervix (Bethesda):
  superficial | superficial squamous: squamous, normal, very large cell, tiny dark nucleus
  intermediate cell | intermediate squamous | intermediate squame | intermediate-type | normal intermediate: squamous, normal, very large cell, medium-sized nucleus, not dark
  intermediate and superficial | intermediate or superficial: superficial cell or intermediate cell
  parabasal | atrophic | atrophy: squamous, not atypical, not very dark, medium-sized round to oval cell, dense cytoplasm, medium-sized nucleus
  basal cell | reserve cell: epithelial, not atypical, small cell, high N:C ratio
  metaplastic | metaplasia | squamous metaplasia | squamous metaplastic: parabasal, cytoplasmic processes
  endocervical | transformation zone component: glandular, moderate N:C ratio
  endometrial: small crowded rounded group, small nuclei, scant cytoplasm
  navicular: intermediate cell, glycogen
  parakeratosis | parakeratotic | dyskeratosis | dyskeratotic | dyskeratocyte: keratinised, medium-sized cell, pyknotic nucleus
  cytolysis | cytolytic: bare nuclei, lactobacilli
  hyperkeratosis: anucleate squames
  koilocyte | koilocytosis | koilocytic | koilocytotic | HPV | HPV effect | HPV-infected | HPV cytopathic effect: LSIL, perinuclear halo, abundant cytoplasm
  borderline | borderline change: ASC-US
  inflammatory halo: squamous, normal, perinuclear halo
  atypical squamous | ASC: ASC-US or ASC-H
  dysplastic | dysplasia | dyskaryosis | dyskaryotic | SIL | squamous intraepithelial lesion | CIN | precancerous: LSIL or high-grade, enlarged nucleus
  mild dysplasia | mild dyskaryosis | light dysplasia | light dysplastic | mild dysplastic | mildly dysplastic | mildly dyskaryotic | low-grade | low-grade lesion | low-grade dysplasia | low-grade dyskaryosis | CIN 1 | CIN1 | CIN I: LSIL
  moderate dysplasia | moderate dyskaryosis | moderate dysplastic | moderately dysplastic | moderately dyskaryotic | CIN 2 | CIN2 | CIN II: high-grade, moderate N:C ratio
  severe dysplasia | severe dyskaryosis | severe dysplastic | severely dysplastic | severely dyskaryotic | CIN 3 | CIN3 | CIN III: high-grade, high N:C ratio
  high-grade | high-grade lesion | high-grade dysplasia | high-grade dyskaryosis: HSIL or ASC-H
  carcinoma in situ | CIS: high-grade, very high N:C ratio
  tadpole | fibre cell | caudate: atypical squamous cell, very elongated cell
  atypical glandular | AGC | adenocarcinoma in situ | AIS: crowded group, atypical, large elongated nuclei
  clue cell | bacterial vaginosis: squamous cell coated with coccobacilli
  herpes | HSV: multinucleated cell, ground-glass chromatin

Thyroid (Bethesda):
  follicular | follicular epithelium | thyroid follicular | thyrocyte: epithelial, small or medium-sized nucleus, round to oval nucleus, raised N:C ratio
  Hürthle | Huerthle | oncocyte | oncocytic | oxyphil | oxyphilic | Askanazy: epithelial, medium-sized or large cell, granular cytoplasm, moderate N:C ratio, large round nucleus
  follicle | follicular group: group of follicular cells
  microfollicle | microfollicular | follicular neoplasm | follicular carcinoma: small group, nuclei round a lumen, crowded nuclei
  macrofollicle | macrofollicular: large honeycomb sheet
  papillary carcinoma | papillary thyroid carcinoma | PTC: large pale nuclei, nuclear grooves, pseudoinclusions
  Orphan Annie | Orphan Annie eye | optically clear nucleus: large very pale nucleus
  medullary carcinoma | medullary thyroid carcinoma: plasmacytoid or spindle cell, amyloid
  cyst-lining: elongated cell, prominent nucleoli
  cyst macrophage: foam cell
  lymphocytic thyroiditis | Hashimoto: lymphocyte or Hürthle cell
  siderophage | haemosiderophage: macrophage, haemosiderin

Urine (Paris):
  urothelial | transitional cell: epithelial, medium-sized cell, round to oval nucleus, moderate N:C ratio
  umbrella | superficial urothelial: epithelial, large cell, low N:C ratio, large round nucleus, smooth nuclear membrane
  atypical urothelial | AUC: epithelial, high N:C ratio, hyperchromatic or irregular nucleus
  low-grade urothelial | low-grade urothelial carcinoma | low-grade urothelial neoplasm | LGUN: papillary, capillary
  high-grade urothelial | high-grade urothelial carcinoma | HGUC | SHGUC: atypical, very high N:C ratio, dark nucleus, irregular nuclear membrane, coarse chromatin
  decoy cell | polyomavirus: large nucleus, ground-glass chromatin
  renal tubular: epithelial, small cell, granular cytoplasm, small eccentric nucleus

Serous fluids (International System):
  mesothelial | mesothelium: epithelial, not atypical, medium-sized round cell, dense cytoplasm, central round nucleus
  mesothelioma: large cell balls, intercellular windows, prominent nucleoli
  foam cell | lipophage: macrophage, vacuolated cytoplasm

Respiratory tract (Papanicolaou Society):
  bronchial | bronchial epithelium | respiratory epithelial: columnar
  goblet: columnar, mucin
  pneumocyte | type II pneumocyte: epithelial, large nucleus, prominent nucleoli
  Creola body: cell ball, cilia
  small cell carcinoma | oat cell: atypical, very high N:C ratio, medium-sized dark nucleus, granular chromatin
  non-small cell carcinoma | NSCLC: malignant, medium-sized or large cell
  squamous cell carcinoma | squamous carcinoma | SCC: HSIL, dark irregular nucleus
  dust cell | smoker's macrophage: macrophage, carbon

Blood:
  granulocyte: neutrophil or eosinophil or basophil
  agranulocyte: lymphocyte or monocyte
  chronic inflammation | chronic inflammatory: lymphocyte or macrophage
  mature lymphocyte: small lymphocyte
  mature neutrophil | mature granulocyte: neutrophil, lobed nucleus
  band cell | band form | stab cell: neutrophil, band-shaped nucleus
  myelocyte | promyelocyte | metamyelocyte | immature neutrophil: immature granulocyte
  plasma cell: lymphocyte, clock-face chromatin
