format: 1
domain: cervical
system: The Bethesda System for Reporting Cervical Cytology
description: Squamous and glandular lesions and organisms in a Pap test
adequacy:
  description: At least 5,000 well-preserved squamous cells in a liquid-based preparation
  classes:
  - NILM
  - ASC-US
  - LSIL
  - ASC-H
  - HSIL or worse
  cells: 5000
classes:
- name: HSIL or worse
  role: abnormal
  text:
    default: High-grade squamous intraepithelial lesion
    cytospm: Cervical cytology - High-grade squamous intraepithelial lesion (HSIL), squamous cell carcinoma, or
      other malignant neoplasm
  color: '#b2182b'
  aliases:
  - HSIL
  - TCT_CCD-hsil_scc_omn
  prompts:
    cell:
    - small immature cell
    - round to oval cell
    cytoplasm:
    - scant cytoplasm
    - thin rim of cytoplasm
    - dense cytoplasm
    nucleus:
    - enlarged nucleus
    - large nucleus
    - irregular nuclear membrane
    - notched nuclear outline
    - variable nuclear size
    chromatin:
    - markedly hyperchromatic nucleus
    - dark nucleus
    - coarse chromatin
    - no nucleoli
    ratio:
    - very high N:C ratio
    - high N:C ratio
    - nucleus fills the cell
    arrangement:
    - crowded groups
    - syncytial aggregates
    - single cells
- name: ASC-H
  role: abnormal
  text:
    default: Atypical squamous cells, high grade not excluded
    cytospm: Cervical cytology - Atypical squamous cells, cannot exclude HSIL (ASC-H)
  color: '#c2185b'
  aliases:
  - TCT_CCD-asch
  prompts:
    cell:
    - small immature cell
    - metaplastic-sized cell
    - round to oval cell
    cytoplasm:
    - scant cytoplasm
    - dense cytoplasm
    - blue-green cytoplasm
    nucleus:
    - enlarged nucleus
    - irregular nuclear membrane
    - oval nucleus
    - variable nuclear size
    chromatin:
    - hyperchromatic nucleus
    - uneven chromatin
    - granular chromatin
    - no nucleoli
    ratio:
    - high N:C ratio
    - increased N:C ratio
    arrangement:
    - small groups
    - crowded cells
    - single cells
- name: LSIL
  role: abnormal
  grade: low
  text:
    default: Low-grade squamous intraepithelial lesion
    cytospm: Cervical cytology - Low-grade squamous intraepithelial lesion (LSIL)
  color: '#e6550d'
  aliases:
  - TCT_CCD-lsil
  where:
  - nucleus_area_um2 >= 84
  prompts:
    cell:
    - large polygonal cell
    - large mature cell
    cytoplasm:
    - abundant cytoplasm
    - perinuclear halo
    - koilocytic cavity
    - dense cytoplasmic rim
    - orange cytoplasm
    nucleus:
    - enlarged nucleus
    - markedly enlarged nucleus
    - large nucleus
    - binucleation
    - irregular nuclear membrane
    chromatin:
    - hyperchromatic nucleus
    - coarse chromatin
    - smudged chromatin
    - no nucleoli
    ratio:
    - low N:C ratio
    - slightly increased N:C ratio
    arrangement:
    - single cells
    - small groups
- name: ASC-US
  role: abnormal
  grade: low
  text:
    default: Atypical squamous cells of undetermined significance
    cytospm: Cervical cytology - Atypical squamous cells of undetermined significance (ASC-US)
  color: '#e69f00'
  aliases:
  - ASCUS
  - TCT_CCD-ascus
  prompts:
    cell:
    - large polygonal cell
    - mature squamous cell
    cytoplasm:
    - abundant cytoplasm
    - dense orange cytoplasm
    - faint perinuclear halo
    - translucent cytoplasm
    nucleus:
    - mildly enlarged nucleus
    - enlarged nucleus
    - oval nucleus
    - slightly irregular nuclear membrane
    - occasional binucleation
    chromatin:
    - mild hyperchromasia
    - finely granular chromatin
    - even chromatin
    - no nucleoli
    ratio:
    - slightly increased N:C ratio
    - low N:C ratio
    arrangement:
    - single cells
    - small groups
- name: Atypical glandular cells
  role: abnormal
  text:
    cytospm: Cervical cytology - Atypical glandular cells (AGC), adenocarcinoma, or endometrial cells
  color: '#8e24aa'
  aliases:
  - AGC
  - TCT_CCD-agc_adenocarcinoma_em
  prompts:
    cell:
    - columnar cell
    - medium-sized cell
    cytoplasm:
    - scant cytoplasm
    - finely vacuolated cytoplasm
    - indistinct cell borders
    nucleus:
    - enlarged nucleus
    - elongated nucleus
    - irregular nuclear membrane
    - variable nuclear size
    chromatin:
    - hyperchromatic nucleus
    - coarse chromatin
    - prominent nucleoli
    ratio:
    - high N:C ratio
    arrangement:
    - crowded groups
    - overlapping nuclei
    - three-dimensional clusters
    - feathered edges
    - rosettes
    - pseudostratified strips
- name: Trichomonas
  role: organism
  text:
    default: Trichomonas vaginalis
    cytospm: Cervical cytology - Trichomonas vaginalis
  color: '#827717'
  aliases:
  - TCT_CCD-vaginalis
  prompts:
    cell:
    - pear-shaped organism
    - small oval body
    - very small cell
    - faint flagellum
    - blurred outline
    cytoplasm:
    - grey-green cytoplasm
    - pale cytoplasm
    - tiny red granules
    - hazy cytoplasm
    nucleus:
    - faint nucleus
    - tiny nucleus
    - eccentric nucleus
    - elongated nucleus
    chromatin:
    - pale chromatin
    - no nucleoli
    ratio:
    - low N:C ratio
    arrangement:
    - single organisms
    - clinging to squamous cells
    - among neutrophils
- name: Candida
  role: organism
  text:
    cytospm: Cervical cytology - Fungal organisms morphologically consistent with Candida spp.
  color: '#a1662f'
  aliases:
  - TCT_CCD-monilia
  prompts:
    cell:
    - budding yeast
    - pseudohyphae
    - long thin filaments
    - tiny oval spores
    - constrictions along filaments
    - branching threads
    - refractile wall
    - narrow-based buds
    cytoplasm:
    - red-brown filaments
    - eosinophilic spores
    - grey-brown threads
    - clear rim round spores
    nucleus:
    - no nucleus
    arrangement:
    - speared squamous cells
    - tangled filaments
    - clumps of spores
    - fragmented neutrophils
    - stacked squamous cells
- name: Flora shift, herpes or Actinomyces
  role: organism
  text:
    cytospm: Cervical cytology - Shift in flora suggestive of bacterial vaginosis, cellular changes consistent with
      herpes simplex virus (HSV), or bacteria morphologically consistent with Actinomyces spp.
  color: '#b58900'
  aliases:
  - TCT_CCD-dysbacteriosis_herpes_act
  prompts:
    cell:
    - clue cell
    - coccobacilli coating a cell
    - shaggy cell border
    - woolly ball of filaments
    - radiating filaments
    - very large cell
    cytoplasm:
    - granular cytoplasm
    - hazy blue film
    - dense cytoplasm
    nucleus:
    - multinucleation
    - moulded nuclei
    - intranuclear inclusion
    - enlarged nucleus
    chromatin:
    - ground-glass chromatin
    - marginated chromatin
    - smudged chromatin
    arrangement:
    - dark tangled clumps
    - filmy bacterial background
    - no lactobacilli
- name: NILM
  role: benign
  text:
    default: Normal squamous cell
    cytospm: Cervical cytology - Negative for intraepithelial lesion or malignancy (NILM)
  color: '#2ca02c'
  aliases:
  - Squamous epithelial cell
  - TCT_CCD-normal
  prompts:
    cell:
    - large polygonal cell
    - flat squamous cell
    - very large cell
    cytoplasm:
    - abundant cytoplasm
    - thin translucent cytoplasm
    - pink or blue-green cytoplasm
    - no perinuclear halo
    nucleus:
    - small nucleus
    - round to oval nucleus
    - smooth nuclear membrane
    - central nucleus
    - single nucleus
    - pyknotic nucleus
    chromatin:
    - fine chromatin
    - evenly distributed chromatin
    - no nucleoli
    ratio:
    - very low N:C ratio
    - low N:C ratio
    arrangement:
    - single cells
    - flat loose sheets
- name: Endocervical cell
  role: benign
  text:
    cytospm: Cervical cytology - Endocervical and transformation-zone component
  color: '#1f77b4'
  aliases:
  - TCT_CCD-ec
  prompts:
    cell:
    - columnar cell
    - small cell
    - polygonal metaplastic cell
    cytoplasm:
    - moderate cytoplasm
    - finely vacuolated cytoplasm
    - mucinous cytoplasm
    - blue-green cytoplasm
    nucleus:
    - round to oval nucleus
    - basal nucleus
    - eccentric nucleus
    - smooth nuclear membrane
    - medium-sized nucleus
    chromatin:
    - fine chromatin
    - even chromatin
    - small nucleolus
    ratio:
    - moderate N:C ratio
    arrangement:
    - honeycomb sheets
    - picket-fence strips
    - cohesive groups
- name: Neutrophil
  role: background
  color: '#607d8b'
  models:
  - lite
  prompts:
    cell:
    - small round cell
    - small leukocyte
    - polymorphonuclear cell
    cytoplasm:
    - pale cytoplasm
    - faintly granular cytoplasm
    - thin rim of cytoplasm
    - translucent cytoplasm
    nucleus:
    - multilobed nucleus
    - segmented nucleus
    - small nuclear lobes
    - irregular nuclear outline
    - small nucleus
    chromatin:
    - dark chromatin
    - condensed chromatin
    - no nucleoli
    ratio:
    - moderate N:C ratio
    arrangement:
    - single cells
    - scattered cells
- name: Lymphocyte
  role: background
  color: '#5c6bc0'
  models:
  - lite
  prompts:
    cell:
    - very small cell
    - small round cell
    - tiny cell
    cytoplasm:
    - scant cytoplasm
    - thin rim of cytoplasm
    - blue cytoplasm
    - agranular cytoplasm
    nucleus:
    - small round nucleus
    - round nucleus
    - smooth nuclear membrane
    - unlobed nucleus
    - single nucleus
    chromatin:
    - dark chromatin
    - dense chromatin
    - no nucleoli
    ratio:
    - very high N:C ratio
    - nucleus fills the cell
    arrangement:
    - single cells
- name: Red cell
  role: background
  text:
    default: Red blood cell
  color: '#c49a9a'
  models:
  - lite
  prompts:
    cell:
    - red blood cell
    - small smooth disc
    - biconcave disc
    - anucleate disc
    cytoplasm:
    - central pallor
    - uniform pink disc
    nucleus:
    - no nucleus
- name: Debris
  role: background
  color: '#7f7f7f'
  models:
  - lite
  prompts:
    cell:
    - amorphous debris
    - stain precipitate
    - dust particle
    - granular fragments
    - mucus strand
    - fibre
    - ink mark
    - air bubble
    - shapeless smudge
    - acellular material
    nucleus:
    - no nucleus
- name: Atypical, unexplained
  role: abnormal
  color: '#3d2bff'
  from_examples: true
