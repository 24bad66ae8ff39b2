format: 2
domain: cervical
system: The Bethesda System for Reporting Cervical Cytology
description: Squamous and glandular lesions and organisms in a Pap test
taught_with: 4b8f08e200e0d0c0de26f4e07cb1089d1916d7e7eb631743f3accb9140f62619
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
- name: Small round cell
  role: abnormal
  from_examples: true
lessons:
- slide: synthetic
  decisions:
    ASC-US:
    - 1085c7e1-d00c-8c53-a91d-000000008773
    HSIL or worse:
    - 1085c7e1-d00c-8c53-a91d-00000000889d
    LSIL:
    - 1085c7e1-d00c-8c53-a91d-0000000058d9
    - 1085c7e1-d00c-8c53-a91d-000000008034
    - 1085c7e1-d00c-8c53-a91d-000000008ff4
    NILM:
    - 1085c7e1-d00c-8c53-a91d-0000000046b6
    - 1085c7e1-d00c-8c53-a91d-0000000079e3
    - 1085c7e1-d00c-8c53-a91d-00000000a947
    Not HSIL or worse:
    - 1085c7e1-d00c-8c53-a91d-00000000285b
    Not LSIL:
    - 1085c7e1-d00c-8c53-a91d-000000007faf
    Small round cell:
    - 1085c7e1-d00c-8c53-a91d-000000007a65
    - 1085c7e1-d00c-8c53-a91d-00000000a2b3
    - 1085c7e1-d00c-8c53-a91d-00000000ac7c
    - 1085c7e1-d00c-8c53-a91d-00000000b493
  mean: 7ZZxwEmngMBOLFjAAslcwI/iuL+FS1S/X/juv9TWJsDh+lPAZ38/wOreRcDjZU/Ah75lwKYSWcA1/jHAPB1NwETRP8C7+kK/30mDv64oSL+tX5W80HH9PcaEXL+vs9G+ybccPF0XXz7JyaS/Ezg7vytUZr+YJ4+/ezX4vvzaJL8Y+y++nyJuv7fovb636L2++dyfPHaHmz0SsFy/VlAEvl3aED8VFgM+w+t2v8lKyb7YkUK/bxoYPYAgz7751v++Doo6PYpPTL+9mY8+PgnkvT4J5L3acvG+tAyDPvAbmr7wG5q+glyXvtbppzyYEHG9CYksv2SfVb99wiG92T1Tv/RxuT67Yoa/2NsEvyoAAT9qR+W+B+LrvfK7Mr9hFiM+aJx7v68Aw75qrQQ/vSl9v1D7DT/2BWe+Nw1lPi+Jjr92eiw/RxaQvvtGvr77fNE+n6lKPZlZiT8WZzc/Id59P9yhTr+wn32/oI8EPw7Yyj7ptTm/qhxivykmOr/MTus+azUnvhz2oj/Jwny+Km7CPFPHkb7AMYS+N2DbPWEKcj1hXs++uyhjvn13gT8uI4M/3RhFPj7MkL9a2PI+vhU2v1eNLj/C3mS/FeFVPSYCUr7gnks/X9h5P0rchT8hTIO+SLQfv2jR9LwPgdO/Rd/fvc45p74VZmy+ycwNvsyzYb/qcBQ/AEVSPi9nVL+TlYS/laBVPjQ/OT6R2Xu93lcfv8ZLJD+DGFa/TE7+vvnG8L59vr8+xegkPm+mpz5FBtG+FT2kvtnwykBhaAFCOvacQQ7C40Hy7tVBMHsmQlV/asI7g5vBNh9LQbY4N8CqLIS+pSTZQeS6NMHDadTA6G0tvxvZysFDkjrB/s3YwSKah8GDcsHB6gKpQWtqJMFEeILBKnQyPc4OMsAaHtnALKqMQEkIf0HoATlAXh8QQuR6tMAFSxNBaqfFQE+oxUEyP4RAdvMZwVD2DkHpcCVBDPAfwZGfMUEQcQpA8GUSwY3GrUDy3aTA0F6pQFaJksE3KKk8Q61owfjTqsDW1d3AxJ8uwDKhuj72ifM/q6nlQIIFSkBPNg/BPj6KwJHYAUFOailAa2WSwIpG7D8Hx5nA2iQDQIYIuUDTOnDB1ZTZwMAJc8JQwdZB1lzKQawUlkHGQIjBbcBwQZxs5EDC8OhB61PkP3vr08CDB9dBD7bCP/oMqL+cpmZBRMLawX3TkcCfZrzBQ7ESwf16BkEk5YRAnMvFQP0K7ECjXm1BedUeQSq7XEGxJTs/7+2cwez6gkECeCFAvRPuP13biD9Wv+DAdmIEQaIYv0APg8bAnIqMwJbVoEBT9JfAF5Skv9E7bcDHL/fA0Bs9v33OokDQZj/BWlv+PdhgLkDKT4i/dDBVQKOBIkCfCGdAzNwGwJFrwD6pmh5APSoNQex7KsAwFBZAd96XPl8mEr9rw37AoSpmwKZ2gkBc4G3B
  variance: SzHSP1ZGlD89vvI/nhiAP/x/k0AIT6JAONqLP7aIcz9kcYw+Qb+DP6jinz+9sPs+zJIXP4T8ET/OMrA/IAZOP9AIAz+3Spg+qo+HPjb2lz1Aaqs+h+foPkqedD6MlFs/tE9kP+7Knj/ufgI/6ivXP+snrz+Ga60+i0wCPzhrxj5w9DQ/wy8MP6wLHT+sCx0//kcYP7eB+j7/BbI/LpymPj1vCj4KUTg+sZa9PTYkiD96dbc+WUgnP8JGcz7RlZE/RgsrPyKkjj1V8Q0+4KsaPuCrGj7kjb8997/hPU7T+j1O0/o9cq+IPvIANT4yBG4+YuSyP7bnZz/O+qU//4AKPUxhkj3fTUU88naMPTUgQz0WiyA/er1TP67V0j6HBeY+Eb/iOy9FFT2JaAc9AM73O/APQT0fagg+6IEgPgOuoj4TmpE+xYd8PgPL6j48gTg/efHgP3B0AD/w9GM/rZuZP3iKNj8DO+k+B6gIP0+qAD+uEpI/sHE2P+YEkz9WNPY+vhVSP0Toqj/zdAw/upiCP8W8Yj/txcI/SUCOP8tAHj8DMRlAFY+sPxtCIECqlgBAKLYpP1E2Rz+FKiM/OY4HP8MPqD8oCfE+RhYBP0uuDUDW5GA/TRYvPxBODD83n0hACgQzP3J4Xj9oOMs/+usAP9nllj/SbCg/cENXP2XvLUAL4Ac/B6KrP3AUpj/AJxU/gKJmPwzlgD9iqC8/k1SEPx8ufT/KW4o/wrxPP4yIXz8redM+SBGSP90MWj+aamM/5GdOP3DptUQjWjNEwc4JRZc9PkOaWV5EfdH1RO7mtkPOxPpD8nKPRNyj30O5Z6JDU4XARI92WkPkf5hDcNPXQw2iGESZF1ZE2At5Q4LVI0N6V85DEMaQQv+ALEPy9ehD59kuRElNnEMiZKZDFHkRQ0JSkkM+LF9D2v3oQtMVXkMtv4JD6Rc4Q9o7REOUTB9DUnK1QgBpokO7/41D8hD1QgtCB0Nm6BNDthICQzwqmkJc5GRD8cKbQi8Y+kIn0xJDTlTtQhfImEJqoyVDqsODQmq8SEK9OVhDEmoEQzOlzEI3/oxCdvWOQqMvFUJ5s6JCoGmhQqHcCkPYXo5Cde4oQ2S+OENhz0tDMND4QmCkTkJaQcRCr1YvQndX3kLnBgFC19vbQqve90FJk5dBwGECQs/MjEKkqpRCO/UQQgi2sELKe45CKfUfQudnk0LJA+VBlIYaQusUW0IONJZBsITtQTLznEGrGcJBgd3XQT3oIkJgUE5CSt1vQg+oj0G088FBB2SxQWdkGEJYsY9BAQaTQYNnBUJoK3lBrhYDQjXphUGkU7tBw3w/QdLLG0ErFXJBk9fnQCVYu0FLkI5BSARGQWhWu0FkqzBBgvWEQYUGREEYG1lBhu5RQUKKI0GQfQ9Bjb0/QWPreEF5ywBBzGcbQedzhUEDcidBSU1lQUVXvUC49EJB
  examples:
  - cell: 1085c7e1-d00c-8c53-a91d-00000000ac7c
    embedding: gMFiwICkUMBgvmfAwIdTwKBGD8AAuzu/AFZGPoAIV79gC27AgNAfwACXJcCgoWrAYNc/wAChQMAA5ybAgGdGwEAG9L/A5JK/gGuov8D3ib8Ap76+AEWPPgBHCL8AH7e/gPGTv8ARob9AC5a/AHr8PgAt9j4AEqA+gIkEPwB50j4A8TY/ACD2v0BLm79AS5u/AP++vwDSsL8AIPa/AF6RPgB9Az8Aeza/AFKmvwBekT4A7iq/gPtVv4BVcr+AGKy/AHnSPgC4mb8AE8o+ACJsPgAibD4A+La9ALhWvYDifb+A4n2/ABVYvwAO3L4A7hM+QMzPv8D4yL8AsAc/gJ6XvwBfuz4AYl6/AGCVvQDAozvAhJW/APnHPoAro78AedI+wGSIvwChD78AEos+wPeJvwDfmz4AlU2/AN+bPkDlp7+AowY/APi2vYAgBb8A+Iy9gCAFv8AkNEAgMSBAwAycPwBWcD6AbQu/gMozPwBLUz+AEYy/ANz9PQDb7L6AVXK/ACzQvQAiVz4Ajby+gDFRPwCswr8AiDU+ABhePYD+dj8AYl6/QDLDvwDZgj8A85k/ACafvkBshD8A8nU/ALJdvoCmqD8Ac6W+AEhHv4C6Eb+AcCw/QOH2P8Byjz9AJp4/ALxlv8Dsoz+gaQLAALArPQDuPT4A8TY/gKMGPwCYWT+gByJAgC5FvwDKFMAAjua+AJCEvQDb7L4A/76/AGJev4DwDD8Ak/4+QMagPwBVSL8AiDU+wDmqPwBITT1Ax98/ANrCvpA/SEGcCnBChhdTwp5QL0JcmwRCzeyEQvAbe8IH4ofC+GRTQsy4kcEqmILBfu51QgheTUFKBPPBls3ewabLrsHcCiXBCE9kwRwKmcGoULzB0D+bwFBUG8GuT8vBIMTIQYDhM0D0B4/B1AMWQqDB4cGADds/tnABQoDQH8Cg9yVARuy9weiS4UFAlOvAABnWv69mAsLkDwBCBPHTwQDuH0DgWibBgHrZP2gIp0FicBNC4GLmQMjDncFAyffAwJRhQfi/pcB8lFvB7H82waxWTcEorOXAdO7dQbg9BUEAc5C+kET/wFDlUUEAvGW/mEPAwMC/478Ajvo/+L+lwEjUd0GQKY/BqME0QUiIUMK4/qBBiATjQcBkjUDkArLB8OV7QTDQPUHq8gFCAJKVPnwal8FIhHZBAMfKP4D58r8s8OVBKDa2wUCeWsDOE5/BzGueweA0bMBwgKxAYB99QECNuz9YXwVBQHMAQYi3oUGIrV9BoCMjweSWkkEgXlXAiCsSQeBnNEAUNU3BgNmJQHD5JkHAhdS/sKZOwRB5QkGAK3vAIG0SwFSWAsGAvg3BAD4hQEDdrkB4UnTBAEbOPiD7XMDAgXLAAG7tP4CHDb8A7vc/IIFIwACujMCALJQ/8NQFQbBxrMCALkW/+AbLwIAgIcAAcRBAACIYPiA8zkCkO1jB
    scores:
      HSIL or worse: 0.0006
      ASC-H: 0.0011
      ASC-US: 0.0007
      NILM: 0.0083
      Endocervical cell: 0.0109
      Neutrophil: 0.1754
      Lymphocyte: 0.6482
      Red cell: 0.1349
      Atypical, unexplained: 0.0015
    cell_score: 0.9984
    was: Lymphocyte
    reach: 0.48892
  - cell: 1085c7e1-d00c-8c53-a91d-0000000058d9
    embedding: ABj/v+CAN8AAiHo/wAL4vwDuzr8AcSXAoJYLwIBY0L9A60nAoPsowED2M8Agu1fA8OeIwGDmIcDgAC/AwKsjwCCmP8CAHVc/gN4OPwDzer9AI8e/gFjhv4Ct/b+AXgY/AIhpP4BjoT+Arf2/gK39v4Ct/b+A48K/gNmDvwDEjb+A80e/ALQAPwBeSb8AXkm/gDMaP4BeFz+AiGi/ABSwvoCzET8Ak8s+gN1zvwCokT0AvoQ+AH4wvgCUuL7AY6m/gAguP4Cdb78A6Oc+AJS4vgCUuL4ACS2/AH40PgBUoL0AVKC9AH5WPgBovT4AtBC/ALNmPwDpoz7AOL2/gMkXvwCosz1A+YW/AF8FvwC9+z4AHiQ/QE6zvwCEgT/ADeK/wE6AvwCT2r4A9AQ/QPmFvwCJFD8AKiW+AChcPoBzDT+ASFO/AAkcv4CzMz8AXjk/APzgPQA+0T4A/L49ANQIvgAzXb9gYQLAAAAivYAdVz9gSz/AAAC3vQD0BD8Aae6+gC6gv4AIcb+AsxE/AGm7vmD2IsCAHgI/4HsLQADUf76Aw6+/gO3oPwBIZT9A4QZAAPmnv0CDzb/AWxpAQK6ov0DN9z8Ao/G/AHQdvwBJIT+A2zNAYNYcQADeHz8AQ9I/AJSHPsBugr8AVKg9AL6mPsBYv7+AGNU/AFSGPUB5jr8A6MU+gI3iP4CINj8AdB2/gMkGv6AbJ0AAvfs+wBsawEC4+L8AuZs/AJSWvgAzXb8AaPA+QEYkQADZpb9A0QnAAB8Bv6KBzUKATok/esGLQvQghkEwDVBBJJVlwngincLgSnLA4B0OwYbDH0IoqDJBXhovQuK/7sGYoAdBBGWYQrCbYcF2rI3ChthgwhCWLMIVbWvCUqMSQjjUPcIAuaO/MFTzwAAAQsEo/WPCACoUvria3UGnmBPC8Hw4QtjV8UGItTHB3A7QQaq7gsEocVPBECFfwQwhvkGYkAZB4BAwwMD3uUHodQpB0L70wOBRDEFU7IFBQEWMwEDN9z8EJ8HBpj6kwVi1QUGIiA5BeCk1wTgkL8HAenFAlsWJwUARTcHG5JfBRLpqwcCG90DoZQlBsM+gwBwS2EGASGS/ljAZQhyaecG25t7BpmCkwdFki8LM4fZBZlULQqi/EkKAu3TBdEHWQXDh90DUw/JBkLzPwAgUPkF4CvZBINWVwADo+D7genXAHQYHwiDBWMGudKHBUCMDwRS/uUEghj3AsOy/QABX40BYzB9BwKb5QIh7b0Hgbu/AMnjQwYBssUFALf4/sL+fwICrMECQn67AAACAQIAdeL/QvvTAQOBsQCBGNUA4ww3BAAAoPMD0ucBY6UHBAD7xvgg7HUF4pBXB8EHNwAAn4EDQGdFA4IULQUAN/D8AARpAwDjOv+hlCUFQBYjAUHfDQKBWB8CAiy5AANQqvhAVmEBArqi/gMKRwBCdmECqLqPB
    scores:
      HSIL or worse: 0.0104
      ASC-H: 0.0018
      LSIL: 0.876
      ASC-US: 0.0177
      Atypical glandular cells: 0.0334
      NILM: 0.0328
      Endocervical cell: 0.0049
      Neutrophil: 0.0036
      Lymphocyte: 0.0077
      Red cell: 0.0267
      Debris: 0.0009
    cell_score: 1.0
    was: LSIL
    reach: 1.8768
  - cell: 1085c7e1-d00c-8c53-a91d-00000000a947
    embedding: gDi4wEDIr8AgQ4jA4JxdwACtDECghFHAAKw+wKBTMMDA9X3AwGV9wOClf8AA64LAgBOUwODNfsAQA4bAoO12wEAlacAAgm+/wGGYvwBBSb8AmnM+AE/YPoCAQr8Az9M+AEtrPwAHpj9ApPS/wOT/v8Dk/79Ag8+/wAGVvwBSnL9AwYC/AD3lvkDxhr9A8Ya/gIpJPwDqQz8A0Pc+AI2JPgBKRz8AcK+8gNGOv4AoED8AfMy+ACAkvwAhSL9Asqi/AKpBP4C/F78ALMc9AHzVvgB81b6AIDa/ACz0PQAsoz0ALKM9gOA8vwB6hL4AEOg+QNPNv0Cjx78AC2A/gGBBvwBPvT7AUZO/gKBDv4DpKD+AySc/QEKpvwDgqb0APLi+AOJ7vwD8x74ACRg/QJGDv4DJJz8Aj9E+ALuYvkDSqb8AS2s/AM/cPgCguDxA1o0/QGeyPwD4zT/AF8Y/APRbvqBaCsCAQ9a/ABYMPsDxmL8AkOM+gLT5vwD06b+AyAw/AGPFv4AFG0AAXwK/AND3PgByTr4AgDC/AGJ3v8AGnT8ASSM/AJKev8AI5T8gfQ9AABDoPsDD2r+AqAI/wJGVvwACfb/AMZK/AJgrPgB7lr4AuB+9ADy4vsDdJECAI9W/AP30vgCNkj4AIp+/AHuxvgANjj4AUAA9AMAyvwByRb6Ai38/AEeoP0CE879A4YG/gCA2v4BBjr8ACkU/AGPFv4B5/z8AzYs+APuavgC/Bb8AXwK/gMpUPwAQ8T4AmBk+AE2HPgCWBz7AHktA7KpUQmQkZkKY/cVBaKd4Qvaxo8LGWdfBLFk5QmAAtMBG0aDBFoe+wXhRUsHgFSlAXlWkwVQFacLUh9nBlOIEwj29CsJA9+jBsG/JQeAFGMHKlfzB0wIgwlhZo8HwoxnBsK3jwND6JEEgpjJAjAZHQvoplsEAX3RBgK9mQBQus0GQT5fAQNjVP9BqJEF4sQjB5g/cwUA5/T+AZkJACPWXwTCEg0C4QH/BIB2mQB6ev8Egj4fAdGSnwQA8yr7AqUZBSBNLwZAptUAw13pBAIZPQaDVt0CwxDXBoOUiQNjAJUEg8gtBaBM6QaDVt0AAloI/IP2kQKCmREAQ/ULBcF6CwTa7ZMIe7wBC5KH1QRAFo0Ca6azB+ODTQZDgkECMMaBBwB5LQEB/i8C4kgRCAJaCP7CF5MCkR+xB7vIjwnBfk8BOVcbBgGt1PwgCCEHY9iVBgOrWQOD5wEA4fbhBAHiMQcima0EY+B/BUHxwwSjbeUEwoFZBWNYSQfiKckFAAqe/YCCKQGCqFEEAf4LAAJaCP0DqzUAA0qC/IFY0QIAoBz+gYw7BQP1pwEDXsT+QCd/AQE0SQCDOC0Fg2vzAoJ9qQHCBsUC4CiFBgIgKPwDyQL4gL1lAQM5YQRArhcBArWvAAGaFP4CvZkBA2yDAoGySQDCsgkAS973B
    scores:
      ASC-US: 0.001
      NILM: 0.9872
      Endocervical cell: 0.0721
      Neutrophil: 0.001
      Lymphocyte: 0.0019
      Red cell: 0.0023
      Atypical, unexplained: 0.001
    cell_score: 0.9968
    was: NILM
    reach: 0.73384
  - cell: 1085c7e1-d00c-8c53-a91d-000000007faf
    embedding: AEDSuwBMD78AeJ8+wGWzv8Djsb8glhLAQKi1v8Bsub9gpB7AIKIBwIA5+r+AAgLA4N9rwMDFH8AAC9O/AJqpv4BgNsAAVVE/AIUNP4C1ir/AxM2/gCDlv0B8/L8AoHw+AMVDPwDZjz/AZuq/QHz8v0B8/L+Ar7u/gEN0vwAwhr8AZSS/gKgrPwBeHr8AXh6/AOb8PgDj+T5AGKi/AC3EvgD8BT8AmLo+gMV1vwCadj4A2BK9AEPWvoDRE78AW6q/AJ4iP0CuhL8A6v8+ABGsvgARrL6A6ii/AGhMPgBSKb4AUim+AEQuPgCGqz6AUxW/AIt+P4AKEj8A09m/AAA7vwBgRj7AM4m/gE8SvwDR6j6AERg/gCa0vwD3bT/AFdy/wKqBvwBY6L4A3PM+QK6EvwD8BT+Awwe/ALTSPgBxmT6AQQa/gKVavwC+PT+A/wg/AJC8PAD44z0AGNq9AIAOPQDcqb3g5TrAACBWvwA/077AsirAAH5NvoBBBr+AFU2/ADJlvwC0hb0AniI/AKrJPkB+NMCAIyc/gL2uPwDHCr+Ayg2/ABGJPwBoO75glTtAQGrtvwBAxbzA7jVAgF6tv8CdJ0AAUeK+QG+FvwBcyD9ggkZAYLQfQIB/5j/A6p4/AOKEvgBMI74AhFO+AH5ePsC9x78ATks/wNGJP0Cotb8ASty+gJH1P4CaHz8AKAW+AFXlvoD1pz8Asc8+IPoVwADs1z3Akoo/AMzTvwDqir4A+ao/ABA3QAAEzb9AroS/AMCRvbNL6ELkH5JB3/qIQiAxA0HA/RjAi1SCwoEJlMIAfU7AWJShwTi5DUIwS5hB5CoqQsAFR8EARMRAppZXQlBsLkEYuGPClaF8wm6yA8LxeZnCUILeQSJ/E8KAbVzAwLf4v3ipPMEAtjfCEHVGwbCgz0Ge2LzBsAX5Qegm6UEeqoTB9AuIQVD22cBYDxnB9qu/wbD/HEFgzF1BADJgwJjHdEEAVxi/AFLxwOD0jkDwFURB4BcUwAgnmEG2+f3B4KGpwZxAoEEQcoZB4LbGQAAfa8CIbRRB0LrdwAi3mcG28YDBwLf4v/A0lcBUI4RBLDFewXRC20HAdGLAkGL2QbwNYsGzqRXCwF+5wMCogcIoJoNByB69QUwZPUIgfqrAQDb8QJBB+ECYLRhCcIPXwJjOB0EgKfVB8O3twIBoJ79ovUbB8hnIweAqWsBszdHB0JMIwRgVL0Fg6T3AQPnDv8jwHUGAdgE/ILLdQEhODkGAQVLANzQFwmDbtkHA+4+/IFn3wEDgrr/g/BbB8BuAwOD+T8Dge2jAAAZWwIBhIb+4JnfBEHadQPDHssC4ZD/BgJpRv9BkV0F+Ho/BQFG/P6BRAkCAKl+/GFsSQZiRA0EgBqtAAF/uvoB+rz/A1/o/QFenvyBPNkDA3HdAoEqGQID/CD9gJ1fAEDybwKD6JEBIA3vB
    scores:
      HSIL or worse: 0.3651
      ASC-H: 0.1581
      LSIL: 0.6504
      ASC-US: 0.0495
      Atypical glandular cells: 0.0306
      NILM: 0.048
      Endocervical cell: 0.0044
      Neutrophil: 0.0066
      Lymphocyte: 0.0345
      Red cell: 0.0391
      Debris: 0.0042
    cell_score: 1.0
    was: LSIL
    reach: 0.69915
  - cell: 1085c7e1-d00c-8c53-a91d-000000008773
    embedding: gIqjv0Czv7+ASU4/wEazv0AOob8gKxjAgLT0v6CsCcCgJFLAIBEbwIA+T8Agrj7AwI17wIBjKsCAMPe/ANsUwABlX8AA2l4/gFcPPwASXb9As7+/ALDcv8B4/78AfJ0+ADJdP0Cinj9A8Om/wHj/v8B4/78AC76/gJpyv4C5hb+AwCS/AME4P4BwIb+AcCG/APAaPwBIGT9AFpy/AJyWvgCQIT8Abtw+gJpyvwA9xT4A5Je9AH7fvgAoGb+AVqm/ABE8P4CNhr8AkCE/AB2xvgAdsb6AuCm/AJZXPgDIEL0AyBC9AMgQvQBAHj8AXIm+gAJ7PwAtzz5Ah8C/AC7cvgDIRb2APYO/AL7svoAPBz8AwTg/AD+4v8DBij9A+OS/ADN+vwDuzr4AqBI/gOWEvwA4Iz8AgIY8ABQIPoCvDT8ASTq/gIlHvwCqmT8Avt8+AFRKPgC8qj4A5Je9AOgfP8DVjr+gMAfAAG20vgA8nb7gkTXAADZDvgBpOj8AgLe8gLzvvwAZNz/APY0/wAGOv8AE+L+AZqk/wFazPwAtzz7gyBLAQOfDPwAmnD/ABA1AgCqqv4DBgL+A+gVAADydvgDwGj+A88y/AGpbvwCylD8A+2NAAFQVPkCg8D+AL8w/APgVP0ApasCAam8/AHJqPwA/uL8AqBI/AMygPoB5Ub+AeYI/gJKoPwAUCD4A23+/AKSKvYBI8j8AsNy/YPVvwABRNb8AVn8+AMhFvQBKlr8AspQ/IEUaQADBF8BAbpq/wCKvv8Ri70IAixZAlER1QjBnOkGQDxBBYvhawjCluMIi3fTByFn6wfxTR0KQKm5BaPT1QRB9hkAAsNy/2PFBQpDXv0B33UHCHMZ/wj4BIsLgmdjBzDqwQVpOccLANcXA8LnxwBCKncGoRP/BeIxEQYjRI0KQ2uPAuGM9QmD3G0HAjldA0GHDQcA1KcEQVKvAkKVHweSLz0GwFzpBUEQZwSgEXkEQB9FAuG8VwQy2gEEgBvpAID0awAiPf0GUUQTCUImwwcAyoUDgthDAqGFLQUAZjcDwQKJBYHODwch1YsGUvKfBQEqgPzCOsUCQs4pBkJdawdjhB0GwxF/BiI6vQYx/wsGhZCLCDHKTwZRzhcKc7btBUFQbQgyaLULIxjzBGK02QTD/cUHeFQFCgHfUPyD7XEGQsfJBwKzGQACfuz9AAOo/GPESwlD/j8D07I/BON0nwTgTmkEA2l4/ECysQLi2OkF4fB9B8PwKQdDqY0FgxQfBeMF8wXQi0kFgAgFAwKsywNDWosCQwb3A0EvHQKCC5cBQO7TAwN5aQFDetEAII3/BwDWSPxARIsFo5HrBgOFZP7DGX0GAprrAwLJbQIBRST8gyPhAsM/EQMDfMUBAsNhAMHGLwKDnLEAAyHq9sCfDQMAdM0DAQg5AUH21QGAiS0AAVxfAsAqdwLCRw0BwGXvB
    scores:
      HSIL or worse: 0.0415
      ASC-H: 0.0275
      LSIL: 0.8327
      ASC-US: 0.0508
      Atypical glandular cells: 0.0334
      NILM: 0.0658
      Endocervical cell: 0.0086
      Neutrophil: 0.0055
      Lymphocyte: 0.0134
      Red cell: 0.0085
      Debris: 0.0007
    cell_score: 1.0
    was: LSIL
    reach: 0.65244
  - cell: 1085c7e1-d00c-8c53-a91d-00000000889d
    embedding: wCWrPwB7ib8ARQzAwC8HwMCyHcDA2DPAIGsiwEDXN8DAWFLAgGYuwIBJPcCgFUvAwP5JwCDxMMBAFwrAoIwHwMB+aMAATFw/gCcFPwDqOL9Ax7W/wC7Xv0DZ/7+A2YW/AMidvgBb6j6AIVI/gHAKvwB4zr8AjIa+gN4NPwCMpz4AA2U/QNn/vwBM8D0ATPA9QAqAv4BRWr9A2f+/AISDvYChMz8A7ps+QH6BvwBAGz0AaMo+AFBBvQCqe74Atai/gCdCPwBOrL4AW4y+AFIPPwBSDz8ArEM+AD4yPoBLar+AS2q/AG4sPgCDCT8AsN2+wGi5v4CWu78AD0U/AEB5PIBFAL+ACGO/ALT3vQDu2D6AfGS/AIMJP0DQnb+AJ0I/ALl7vwBzxr4ACRg/QMGIvwBGLz8AsKC+AAbWPgAVNT+AjnG/AN4bv0A7sD8A6ji/AJSqPQCgV7wAVCq+QEGgPwAyiz+AAwHAANXbPsDomr9AVCHAAEA/PwBn5r4AxAM+gGLJv4DwGj9AO7A/ALYevgDygr8ApIO+gAeBPwAkj71gfS/AAJJBvgAR0r6AIVI/AJUkvwChBL8AYKa9wK64vwDvwD8AD0U/QFO0v0D7oD8ATFw/QMH7P8Dfqz8AYKa9gC0yP8BlhL+A/EW/ADoSPwC8vb4AuGA+gI5xv8Dlor+Adik/ADeTPoAcjb8AzD0/wN/oP8Cc4T8AAH07AB+WPgDtt77A1oY/AOQLv4DKpj+AIRU/AIDHPkDEgL/AFpY/ADNtvx1sskJA3K9AKrAOQiZcFUJYSUDBNWOZwoNfwcIgvXvAvPe2wW77LULIfElBEvkkQiDUuMEk7ftB5mocQuDJ30AgY5DA/OTnwQAtfb+gYxRAuOWVQczE4MEIiOfBoMwxQNB3QMGgkXbBgOpnP6RA2EGnlxvCWt9YQuTDz0Gwd33BQAGYv7AdzMDQieHAiC8KwdBZ5cA0GsNBgBadvwDab8H8PrPBZKCUQZDk1kCQAhxBODF/wQCAij5ocRTBYIN3QAD0dz5sfdFBMN/kQACqjcAAjkDA4JOKwJBenMBg4JjBpCKiwTDZt0Dweb1AREagwQDo+z0IamTB8JydQQDhIMG8MtPBUKyHwNpVe8KYbdxBJDrpQY62OkJg2MrAoNrwQDQglUHQrcxBwKj+P2BXNEDMlc5BwKWTv2CDXMAAIkZAZArDwcCwuMDU1+vBgN66wOBvLkHAaO8/gOZnQACz3kCwCAxB4HzyQEBqAEEAKpK+ZATxwUzdq0EA7be+EMa9wODBMsBYPiDBAACyvQCxXsBAtxHAcGWKwPCWrkAAmSbBuJgAQSDoC8BopgPBAD4yPsCxOEGQMETBQMTzPwAuSMDQuo1AoLGlQICHnz8ANLY9QAq9vwB8EUBAu84/8Nm1QICnIz+AxkFAUFyRQIDkOj/A6prAMMaAwEBZmUAggGfB
    scores:
      HSIL or worse: 0.9358
      ASC-H: 0.1217
      LSIL: 0.0078
      ASC-US: 0.0087
      Atypical glandular cells: 0.1854
      NILM: 0.0047
      Endocervical cell: 0.0438
      Neutrophil: 0.0029
      Lymphocyte: 0.0061
      Red cell: 0.0017
      Debris: 0.0007
    cell_score: 1.0
    was: HSIL or worse
    reach: 1.71907
  - cell: 1085c7e1-d00c-8c53-a91d-00000000285b
    embedding: AFSHP4DBKL8AgFDAACEtwODWDcCAB/u/YAQGwIC2OcAg4EHAYIYfwEBNV8BA/0fAIPYTwMAfHMBgBAbAINwOwKBkOsCAdiA/ABgtPQCkQz6A+WW/AJGxv8Bj/L8A9ZK/ANQKvwBQFz0ATRg/ALhavYD2o78A7lm+ANwSPwAqtj6ANGc/QMr/vwAYLT0AGC09QP6DvwDlYb9Ayv+/AJABPYDzOD8ASmQ+gFqFvwAidb4A3BI/ABRJPgDApTtAuai/AB1BPwBttr4AAoC+AC/6PgAv+j4AuKI9AB6jPoCmVb+AplW/AMXDPgCiij6AwSi/QAK3v8C6ub8AHUE/AIy5vQAxzL6AnWS/AE4IvgCJ2T4A1oy/gE86P0DXnb8AHUE/AL57vwB5yb4A8RY/gNJ/vwDTIT8AT8G+ANzpPoCLJD+AplW/gBsIv4CSkz8AUIO/AHhwvQCgWD0AX9E+AMDOPwBebz/AaLq/AFkrPwDw1L8gEBnAAMsZvwBNdr+AqKg/APZTPsC+vT+A8zg/ANaMv4B6K7+ALAE/AGmLPwCAgDzgzRzAAGhJv8AE2b+Arl0/ABTlvQA4DT7AfY8/AAH1vmCZNUDA94U/ACv9voDsRUCAxRxAAKq5PwBmoD4AoP8+ACv9voBher+AqgK/AMcOPwD63j7AUes/APbhvgC/Br8AgiO+ADGFPoC7Wb8AaEm/gLpwPwCyaL+AZSe/gJ1kvwDSqL6AlBU/oEYCwABHkr8AcTq/ACCDvYCxyL8AWSs/gAiGv6Ebm0L6oQtCuPttQe4ZC0KoG+HBGShDwrslwcJQXnTBYK1IwAhzmEGMWJVBEDxyQQDIBz6goLZAzDawQcj5dUHwMEZBYACOwOhFUsHAnQLAEAqIQYjgAsIA0F2/hHbNQViLFMEw/shAoFdZwNQX1kFCiz7C1BP9QS4hGkJAZpi/SPQkwXi7kUGwTJlBgKPqPzBQEcGYmcNBsLjDQHh+dsEkeQLCAPywvoD5iEGASbS/wPxowECwiD+Yq1nBAJgkQEjPNsHYA2NBEAUxQXCxh0CA32RAYEJ4QDA6P8F4hyTB6MaTwQDkeD8YghtBkMm1waymjUHIG8rB4PATQdB3XEHgVG7BABe7v563fsLIZuFBCFW6QWrqBEJ4VlHBeC6PQeDxzkDs3P5BMMiDQPjnKsGIDTtBQF3+PwDr5z8Y7WZB0KfQwcB+SMEY27DB8EfOwACz4T4gYCpAwEZFwOB6nkB49S1BQFgHQPj4CEHQQBtBoMe9wViGIEEAqK69AL57v4BVlsAwKyPBwG0rwAAw2r2ARMc/oLv1wABiHD8gpsfA4J1FwMC1zD/w1NDAwEWBv6jsDkEQ8B/BgEMCwYBLrkAARK6+IMIJwADPpcDAkCHAADAMv8BTJsDgWilAwNDQQIB40T8A/AVAwHmLvwDwRL0An87AQPDmwMhBF0GY+WjB
    scores:
      HSIL or worse: 0.892
      ASC-H: 0.2347
      LSIL: 0.0009
      ASC-US: 0.0027
      Atypical glandular cells: 0.1618
      NILM: 0.0075
      Endocervical cell: 0.0376
      Neutrophil: 0.0166
      Lymphocyte: 0.0153
      Red cell: 0.0016
      Debris: 0.0012
    cell_score: 1.0
    was: HSIL or worse
    reach: 0.85179
  - cell: 1085c7e1-d00c-8c53-a91d-0000000046b6
    embedding: 4Da4wGClt8DQz5bAIEVmwEAaFEBgLF3AIKY3wCBYO8DABXvAQA+CwLCbhsAgQpPAQJSowCAKhsAABYrAQJWLwAAOg8CACIm/wC+jvwBTe78A6P69ADYXPwC6zL4ALtE+gFtrP4ABpj+AffS/gNz/v4Dc/7/Aq9C/QByWv8DunL+Ax4K/gBAFv4AIib+ACIm/AKhMP4D4Rj8AtAo/APA+PgCPQz8AkKM9wE6LvwB57D4AYii+AHz8voAtJ79A36i/AGxCPwB2fL+AfBk/ABGmvgARpr6ACia/APpwPgCwtrwAsLa8AGPzvgBsbD4AyF4+gGXOv4AkyL+AH2E/gL5EvwAVyD4A1pO/gOFFvwCLKj8AqhI/ADqbvwCIur4A1Jq9AHZ8vwDnxb6AWRg/AFmDv4AhJz8AJNo9AKisPUD9rb8A6G8/ABMWPwBgIz3Aypc/AGnjP8An3T8A0JM/APBZPaBKDcBAN/K/AHJjv4CKbL8Az8U+gMDAv4BiM8CAPbA/QLvEv0B5uj+AZ2u/AI9DPwD4Xr5A4Iu/wHCpv0CZhT+AUXM/wCnEv4Ad5T+g6AFAgBtIPwB8/L4A8D4+AHJjv2ARAcAAspq+AFOPvoDCXb8A6Aw+AC7IvkBbGkAAfkM+ADgfv4ACPz8AVCLAgBAFvwCWTD6A3z0/AHoIv0D7578AZPw+AMC1PQDx778ADI2+AGuYvgDACr8At7w+AJFLvwDktT6AJau/AFOkv4DOG7+AFWk/gEOPPwBLBz8A8hy/AGxCP4hqOsHAx1NA/EpEQqxFOkLgGeNBSLJ6Qhi+pcJu0sXBHPlDQhjaKsH9LxbCqAcywYAzH8CAk1w/wKr5wTzSicJYuL3B77IzwjR8nsHuf/7BVMrLQUDTyT9JfxjCjbAOwqQt28HA1QPBiKMqwWBqY0AAAMC4HjUgQrAiq8Fcv5tBQLP+PzSljEHQS8TAALJEPxA28EAAMva/aBy+wWAfrsAAIg5AmAlpwUBnLUBQB6TBgMZ2vz6jo8EAcMNA8PXpwaAhkMBA/a2/gKU7v4AdSkAAn9dAIOjzQKDRMEEAgyfBANyDPkBXnD/ocyRBQAONv4BCrD/gGurAwJOLQBAfksAg9xJAyM8ywYt4csKO1gJC3DqfQVDFnUD8pa/BaPK6QUD8DkCEb9lBCAgjQViaI8GU8PtBsOrxQECz/j90hrJBgjHYwQCcosAwi9nBgN9/v1B2FEHQrudA0GcDQeBX8kBIUqJBUFpGQVBaRkEg1i7Aok6XwWDzzkBAdL4/eOMUQdCu50DwuorAdOeKQWB2dkAg5b7AYDzQwBArwEAApBG+oBiXwIAGDb+gfgDBoPVOwEB0vj8wGk7B4JZ5QOAUtUCAAkXAACz2P5C1jUAATaQ/gAGmPyBVO0CAk1w/4NwLQYBmsb+wB6NAYGpjQADPxT5ALKTAADL2v0CSwz+SBJjB
    scores:
      ASC-US: 0.0007
      NILM: 0.9812
      Endocervical cell: 0.0349
      Neutrophil: 0.0007
      Lymphocyte: 0.0024
      Red cell: 0.0015
      Atypical, unexplained: 0.0007
    cell_score: 0.9885
    was: NILM
    reach: 0.77836
  - cell: 1085c7e1-d00c-8c53-a91d-000000008034
    embedding: AIMpv0BxK8DAZKQ/wIK6v4AGCcDgCzTAgNYiwACAE8DAazTAIOc7wGCHO8Agm4XAoDJdwECJBMAAF1bAoDIpwAD0JsDAOIQ/gJRPPwBGtb+A5Ou/wJr7v4BY/78AQAk/gP10PwDiqD+AWP+/gFj/v4BY/78AAry/gFhuv4Dkg7+AjBq/ABtFPwAPFr8ADxa/gDYYP4C3Fj/Aj6W/AIeBvgAvJD8AqNA+ANR1vwDIUD0At7g+APSqvQCAjb6ATam/gCA8P4BlWb8Ao9k+ABJ9vgASfb6ADRm/AMidPgBcBb4AXAW+APAIPYC1GT8Ab6i+wPjKvwC8xb8AEFc/AGJfvwCW7j4AYIu/gAkfv4C3Fj8AJF++AFTVvgABbz+A/MS/gE99vwBZzL6AOhI/gOSDvwCwIj8ARim+AM2UPoApLT+AWG6/ACxTvgA1ij8AEOw9AH6QvoB+cz+AiCC/ANJPPoC5Ez+gSgLAAGyuvoCZBb8A9CbAAMuXPgC+rD4Abqu+4BgfwIBXIcAAsCI/QLL2PwBp5L/AmpO/gB4/PwCHgb6A5Ou/AIteP4ApLT+AUwRAILkewKCbGsAAJF++AF/DvgBWvD+AS6y/gJZMPwAgJEDAc4w/ALsQPwCEaj8Aj1g/AJAUvwCcQz/gCRRAAKmdP0Dx1r+A/XQ/4IEQwIBNqb8ASLK/AAYlvwBu/T8AEn2+QN2PvwDCZz4AcJI/QE+mvwBUEb4Agm0/APBIv4DmV78Aj1g/QMsRQADAiTsAImW+ALe4Pnu+6kJg4SFAwrZYQnxlmkE4xbRBbVKUwtQzgMJArrxAfIuowXwe+kHAVR3BWrAoQkjacMGkhotBLOjjQQDkwr2ONHXCT/gqwiBFC8CZRhrCfPyoQbQUoMH6hZfBoGSYQNwCL8EYhkjCMJiSQJBiDkJ2OfPBlj5PQoCvBEG0pnbBQFUIQfA7R8EEBcDBKA+2wQC8cz4YegBBWCtVwTjhAUEwRf9AIF0ewUDRt0Aw3ohAYIcHwABV98DwYeLA7GOHwQDg/LzIkIFBALhoPQCZlr+Q80tBdOjNwSBdEcF8kknBAHjywCAiEMDgsepAnKGRwdikJEIAd4RB3Bq/QZ795cG8hC3ClKhZwaizXMKIWYBBFMb6QRxd70FcCE3BEDQkQQDPkT54fLxB4NlhQHCsv0CGYjVCCCQgwRCm28AAbK6+ppTawbwclUHcEqPBoFq6wOj3j0FgXOvAAIUmvwApQ0FYU1lBMJekQUAEUUBwitTA7Ix5wQCOmUGAdjNAAFvJvkDCd8AgpqfAIEx4QDAw/8DIMgjBgGlTv6C+FcCYnQPBAHmZvgCFj8BUGYXBgIa0v+gSQEEYxinBAEDgP9gfEUEg4x5A2HAcQSDuBkEokB1BQP0XwIBAvr8A4WC/qGcRQUCQCUCwkptAAMuXPgCaRj+AUsI/ALh5PgDNlD7QzYrB
    scores:
      HSIL or worse: 0.1388
      ASC-H: 0.0031
      LSIL: 0.929
      ASC-US: 0.0458
      Atypical glandular cells: 0.0323
      NILM: 0.0121
      Endocervical cell: 0.0086
      Neutrophil: 0.0024
      Lymphocyte: 0.0042
      Red cell: 0.0061
      Debris: 0.002
    cell_score: 1.0
    was: LSIL
    reach: 1.93542
  - cell: 1085c7e1-d00c-8c53-a91d-000000007a65
    embedding: gC5fwMCzVcAgVGPAIH0vwCA9BMAAVhm/AGZAPoAzsL9Al1bAAKULwCAWGMAgn3PAYHQiwKCjI8CgFhDAoEM5wEDKwL9Ap4y/wPGkvwCVgr8AsGC+ACHzPgDW5r5AILa/QG6Ov8AOnL/AnY+/gF04P4CgMz8APvo+AOw7PwAdHT8AzHQ/QAn8vwDNkL8AzZC/AA28v0B2q79ACfy/AM3dPgCNOT8AAgS/wJyfvwBv2z4AQNa+AO0pv4BJTL/ARqq/AKsgPwAilr+ATB4/AOK3PgDitz4AYB+9AAR+PoBSWb+AUlm/gLQbvwDA8TsAZkA+AEXKv8CHxb+AvDo/wCuTv4DRFD8AnmG/AOzKvQDcij4AlJK/gHsfP8Ccn78AqyA/QP2BvwDW5r4AIfM+gN58vwCA9T4ACTG/AJz8PoDDk78A4y4/APYjPgBKw74AwPE7AEDWvgARHkCg4RxAAIKBPwA5JD8Ad22/AAXsPgABFj/AgYi/ALxNvoAOcD+A7gm/ANEiv0ADv78AXya/QL/cP8Ax0L8A3Io+APgPPQA59j8APp2/gDRyv4Cxgj8AOhK/AOWTvsAJ9T+AtQ0/gJgUvwCLWT8AKrO/gEssv8DVnb+AtQ0/AIi+PwCCgT9geC1AAOU2wIBNDL8ADMy/AC68voALAz8AOSQ/AAGbvoC6Wj8A5PA/AOYBvsA8DMAA8na/QDaAvyDBEsAgPQTAgGu+v2BnC0AAvp++AHMSP4AYmb/Aw4w/gMupPwAA+jwAvho/AAySvYBxAEAIcCJC+KkAwrjKyEFEzK1B9leQQpr8nsJO9krC5PEBQtCQtkBAywfAXIItQgCg+EDAKabBYIqGwW7SyMEA4DU9nmrAwSC4x8BsC8fBgBIwPwBFIcD+Vd3BUP2WwABC6kBdIUTCUIyDQUp/osFIYqzBcDsqQoDhi8Bwt3LB9O+1wbQXtUFgBntB6PQiwXgftMGgNi7BhnPKwWBuOEBAtr5AQP5twFC7j8BUnaVBuE0kQYBQvMBQFqlA4GJbQMBeUMAgLXfAAPDyvBA2mcAwzpHAmHI2QUBjU0CAnjXBIIjSwMgjakFAjB9A8APIwIBrvr8A1lw+gC43P4ALwEB+ctzBACBuwQRwgsKEJ+xBet4JQtBrykEEwa3BSOuAQfDbI0HATtVBoCFIQHAXlUDaBAJCgF/qP4AK5T+gQGNBTggJwtA1ncB4adTBgKhOvxhMQEHgsSNAgPqdQKC9REHIsH9BKI5FQaDEjUGg8M3A8LemwZRciUFgm6NAgLZ4QGC4WEAgdOTAAHw3QYDyaD8AAE7AgLXfPwAu/EDwHfPAgFqdP9Bg6sDg8zTBACWzPqjtOUFgDcnAgLZ4QODwoECAwnW/oBvyQOBiW0AwiZVA4CRiwGBFbEDgwodAAB3aQAAStb6AUWs/QJYUQBCIqUCAvGLAgOP3vzCjwEBk+XnB
    scores:
      HSIL or worse: 0.0008
      ASC-H: 0.001
      ASC-US: 0.0024
      NILM: 0.0127
      Endocervical cell: 0.0199
      Neutrophil: 0.2335
      Lymphocyte: 0.6748
      Red cell: 0.0455
      Debris: 0.0006
      Atypical, unexplained: 0.0041
    cell_score: 0.9989
    was: Lymphocyte
    reach: 0.89361
  - cell: 1085c7e1-d00c-8c53-a91d-0000000079e3
    embedding: 8EW4wNDqs8AQWY7AYLViwECiDUCQXoLAYBIwwKBxK8CgaoHAYMSIwCBRhsDgLInAkCCkwDDniMAwtJLAsJKPwOA5csAAH22/wDqXvwDrRb8AZoU+AHPPPoAYSL8AtSQ/ANCCPwABsD9Axf+/QMX/v0DF/7/A8dC/gK+Wv4DDnb/AoIO/ADQMv4Apir+AKYq/AOlLPwB3Rj+A7Q4/AHiSPoCkSD8ASDu9QJuPv4C6GD8A6vm+AFEyvwAqVb9Ap6i/ABxCPwBXjL8AxjE/AMK6vgDCur6A3yy/AMBAPgAglDwAIJQ8gG0nvwDEtL0AYsI+ADnOv8A7yL+AmWA/gC9JvwBzzz6A9pO/AAJHvwAnKj+ApEg/wBDAvwDCur4AWKO9AF58vwDTx76Aoxc/gIt+v4BwIT8A9Gc+ACBevcB2rL8Aq20/AE5sPgDWED6A3pU/QJjJP2ABCUAAm8M/AEZKv8Cz8r9AF+W/ALCtvgAj5L4Adkk+gBO6v0AyUMBAwqA/gKLlv4A9HkAANjq+AGjnPgAIRD2ALhi/AKjZvwDSTT4AOuU+gJZmvwA+9j+g6gdAgElEPwCJnz4AiZ8+AJrdvkDEzr+APSs/AMyiviAQAsCAwD0/AACZPkDVA0AAA3i/gMgrvwBE0z0gyGzAgMgrvwBIO70A5M69gEfhv+DJNcBAHtY/gJIKP8AF2L8AOc6/ACCUPMC0ir+Al5g/ACC5PYD/TD+AVAXAAJ6Jv8Akx79AwNc/AAGwP0BQmz8Aa5O/AEunP5BnC0FQFeNAgksIQrLLOkKwU6VB9YSFQjs/kcILigPCoExCQkRqS8GS9QbCHLqNwVIXh8EAph7AuizRweNzTcJSwsHBznGGwSCZ4sGiCMfBLJCTQQAcG8ATuxrCpv8Dwv4NgsHsDBnBoLgowIDJAEGA6eK/TusuQnJtqcEg/mVBYHgcwPzZikGAeA+/oGwDwBz0ikFQ7gLBJLHtwTQGG8FAmpI/6IF9wYCoVUGMYinBYHDnQExVq8HAH/9AdEBnwY5Tj8HAh3pAAD5pwIChTr8MWIJBILnSQTChDEHoSDvB4I9oQLhAB0F4ly5B4PcdQBBJi0CA0atAwMjxQKDE+kBqOrPB1MtnwTgMW8LEYMhBODHEQQhPNEGGd6bBYJ6HQUCtrkDEQdlB0Gy8QFCYGcE8g+9BAC6bPkDzh8DsHpNBDMjhwcADHcCEJJ3BINdLwDBFY0GwifxAgMn2P5AvkEBMPJ9BHKGBQaBAfUAAitXAhLOCwcRegEFAp+5AAFc8QUA/ukDA1Kq/OD8XQcAgl0Dwj5XAYBZBQMCOi0CA1du/MA6AwECR2L/gIEPAgOImP7C6qkDYAT7BADZuv0CSIEEAenG/wP3pv8ASFkCAeKk/oIaQwAD4kD8A/61AWEMOQQDvcD+QpYxAAIOrvgAh0D+gzC/AAFijvdDasEAInxfB
    scores:
      ASC-US: 0.0008
      NILM: 0.9836
      Endocervical cell: 0.0509
      Lymphocyte: 0.003
      Red cell: 0.0027
      Atypical, unexplained: 0.0008
    cell_score: 0.9924
    was: NILM
    reach: 0.66247
  - cell: 1085c7e1-d00c-8c53-a91d-00000000b493
    embedding: oC2CwBALdcCANYPAoHqHwIB//r8A/hzAAAgtPyBRBsAQAIHAQG73v0As5b9AkD7AgCeewIDVWsCAD4u/QEYTwPCOacCAaQa/gMhyvwBIF74ACC0/AFGSvoDrp78A5R4/AE9+P0CBrD+AFv+/gBb/v4AW/7/Ays6/wHuUvwAknL+AdYC/AEjUvkBZhr9AWYa/gDtCP4CFPT8Afdg+ALCSPAAZND8A0E4+gMKFvwDT+z4AY5m+AIwUvwA+Or9Agqi/gCo7PwC1Nr8AOHk+ALXdvgC13b4AEDm/AODEPQDsgj0A7II9gO9fvwDyCb+Agwg/wHeOPwAILT/Av9u/gLtKvwBJwz4A5ZO/gAVGv4CbIz8AlYS/gPYlPwBr4r4AgMC8gGJ9vwA3zb4A8BE/gMKFv4CbIz8Agbc+AIqGvoDgtL+ALHA/AE2+vwCbjb6AhLY/gHx/P8DrgD9AOeY/gFEoPwBs/T0A2ES/QALHPyAxBEAA/8c+gGkGv0CbmL+AphY/AMSVPYDUxT8AkhK+wK+pvwCQfr+AYc+/gFyQvwBgjr0Aym8+ANhEvyCGIkDAOrs/gCo7P0Cdzb+A4D8/ABmevgCkxT4Avqa/AEDmvECE3b8AMZ0/ACaqP0BE2T+AcArAQA62vwCjgb8wTizAgOunvwCqQ78A2C6+AHZrP8DQS8AA/9i+wLmgP4AfC78Ay8O+AGJFPoB4FT+AVVW/ABWuPoAhyz9Aabi/gO0qv8Arhb+AHIw/AHS7PQBWBz+Afne/AGfyPlina0FsqZBBXoyUQrQJ5EHweq/BWmioQm5TXcLBljjCqK4TQqA1zECw2JRAVDU4wYBRJsEFdBjCgNlXQW8lDsK+hWfCzEXdwfaK58F7EWDCXNTtQZi0QcF+EO3BcOfYwABghMGA8Oa/QPLkQFilHkHIRArBEHP7QXgoBMF0W/JBMDfZQZz2uUF6iglC7CWLwZBpFULQi6dA9GJFwSCHsECw6kZBzHp4wSB22UDkHU3BAAOMQGDMaMGAu9zAtlvPwcCLxr8cSCzBAOnyvhjkDkFEQ4NBhIuFQciNG0Fwk0jAHMcFwTA8K0HAU6s/QNzmQID5jUHoLbLAON5aQZCV3UBArf+/YAQJwcYihcI4NwVChKyIQbT8l0EgfzPBGO2nQUCLYUACrQVCoCsewFrthMFARFBBgBPOP7Ay8kAolnxBECjwwfjNbcEahszBhK6CwQCkIUCAIQJAUL7PQKi+PkE03YdBQNqZQCzitEHA5R9BAKTXwVg2d0FgNZxA4FhRQCCzrEAMAzTBACm8QEitK0G4kJ3AMFW3wKDLbkBoE9XAoP6TwFDSUMAAibTAIOAdwIDW+j9wEWHBULC5wEBpuL+o1OTAAEzCP8BCO0BAnxJAkOOHQBCVTcBgXr5AECYVQRAg5cAACrA/AOnhPgBtcL8QbA/BoG7vwFAqkUCkCWzB
    scores:
      NILM: 0.0229
      Endocervical cell: 0.0092
      Neutrophil: 0.0051
      Lymphocyte: 0.7087
      Red cell: 0.0096
    cell_score: 0.9972
    was: Lymphocyte
    reach: 0.31907
  - cell: 1085c7e1-d00c-8c53-a91d-000000008ff4
    embedding: wCv0vyBQKMAAYYw/AD8pv4DO478g8zvAwNscwACg7b+g/ivAQAocwEAtNMBA0GvAAC6CwGBnEcCAxDzAAPMpwECtL8CAZGQ/gKofP8D8iL/AiM6/AEPmvwD9/b8A2QM/AJNsP0AbpD8A/f2/AP39vwD9/b9AccG/gPl/v0Bxi7+APzu/gHsXP4A/O7+APzu/gGQcP4AeGT/AQoO/ADibvoAeGT8Aycw+AIV0vwAAM7sA4LU+AJiVvQCVh74At6m/AE0zPwCFUL8AVK8+AH6evgB+nr6AsyK/AO51PgAk5L0AJOS9AJiVvQA2FD8A24q+QBTMv4Arx7+AwVA/gPkTvwDEvj1AcYu/AMsdv4AHDD8Ag4E+gFZsv8ADhT8A/eK/gPl/vwAh1r6AZAo/wEKDv4B7Fz8AJOS9AKhOPoDBGj+AnF2/AH7mvsADjj8AfCk/AK2UvoDBGj8A4Oe8APPfvgARV7/AOBvAAHw7PwDZOT+goT/AAPKXvgBhnj8A2/a+wDgSwAA4v74AkyQ/gDKNP0Ba/L8A9Ng9wEm+PwA2Sj8AmrI+QButP6CwCUAAJOS9AEPvvwBuQ78AqE4+AJbzvgC+tz8AWqu/AO4tPgDYdr0AWGG+AIPJPoCPyj9A3xFAAGe1vgC0ar8Ak2w/AChkvwCtuL4A2W8/gGQcPwARe7+ABzA/gI+LPwBCDL4AVNM+INAawACEiL0AVPc+gM7Rv0Bxr7/Aj9M/ALepv8CmoT8ANFU+wKaYPwCTEj8g80TAQBu2P+IeAENQWHtBGMWAQuSXokGYU8FBtKiiwvT3mMLA/k/AcH3owTaZG0IAyExA8Pw9QnBqw8H4oFZBCicfQgCAFbx5uo7CBZElwiDzssGlamzCbCnFQbvxHsKkroDBwLgNwHiEhMF+7VHCcB7GQBxUF0JeUPDB+GxPQjwC6UF4MTbBiAxBQegiOMFCcMTBkDFjwZBQj0FwzBpBYCKSwAhbJkEQh6JAgOddwLAmL0EgD5hBQBvsP6DbAcCAjiLBtu6dwUBh7z8A621AgCkQQQLZzcHUJ4hBOFpGwchITMFa+p/BoOgJwaimIUEsn6pBUEWPwEbeDUIYGB9BGJKqQfwow8HQNGXCnIGawZqyWsI4WE5BppISQhjvNUIWo6LBiCxCQQDzMsC08+pBYApbwID2J0AKtx9CIPNowABQDcAAV/7AoPwYwhAbNkG2np/BAIgzvhhF1UFQy+7AIJHkwFwWhUFQ8i5BZNaUQRAupsBocSbByAtqwTQPs0EAqAY+QC0iwEDfEUCQ4uDAIEeyQDAok8DA/jTAODhWQcDs2j803YjBgFiIQHBF18D4xW/BoP4rwJjPeUGcgZrBwAOOP7gJYEFAgltAsKYzQbBmMUEwtR9BABwAPkA8EEAgZIFAUJ6UQABw70AgKtpAQC00wMC4FsAwLtzAYMWuwEC8AkDIyFDB
    scores:
      HSIL or worse: 0.013
      ASC-H: 0.0034
      LSIL: 0.8995
      ASC-US: 0.1926
      Atypical glandular cells: 0.0301
      NILM: 0.0242
      Endocervical cell: 0.0122
      Neutrophil: 0.0018
      Lymphocyte: 0.005
      Red cell: 0.0163
      Debris: 0.0026
    cell_score: 1.0
    was: LSIL
    reach: 2.11082
  - cell: 1085c7e1-d00c-8c53-a91d-00000000a2b3
    embedding: kMxRwHDPXcAAcYDA0JRpwMC/G8CA5o2/gBchP+DTwL+Qwn3AQKP2v8C/G8BwxV7AADUvwDA8IsBAGxnAwN1DwBBJAsCgDoq/QIWjv4ADfr8AyCK+ABT7PgC+9L4gx7W/gGuNv2Bam7+A3I6/QNc/P0AJOz/ABwo/AIdHP4DRJz8gHIA/QOL8v4CglL+AoJS/APK9vyCcrb9A4vy/gHsXPwBBTj9AhEC/QM6ov8D9Cj/AABy/ADRIv8DpZ79AxKm/gMcoP4C+kb+AISA/AE2TPgBNkz4AQBe+gAjLPkDAOr9AwDq/AL70vgC7WT4AKsU9wFvMv+ASx78Am0U/gLSSv4BJHD/AV12/AARsvQBNkz6AOZK/gNEnP2Ayn7+Axyg/wO2Av4Ca374AbAA/oImKv8CPFT9Ajj+/wMsPP0Bxpb8AaUo/ALQjPYCwI78AsD2+AAUDv4A3Q0DgIe4/YJu9P4BMfj+AEtS+ACzgPoC40j5gt56/AMGgPgAGvL8Acag+AHDMPIBOzr4ADEy/wL5aP1A5FsAAvvS+ALiJP2BBxj8AbFu/AFLpvYDq177gxJQ/gODOPiBlhT9gxsU/gB+JvgCJjT6AyJC/AL70vuD0yb+AXLc/gKW8PwAA/T6A2yY/wDlgv0Bszj+wq0jAgPeMvgDpnD7AGwg/AAVUP2BLxT+ACbM/gCbSvjDfHsAAxCc+gLSSv0BcRL8AWv6+APNsPiB5gz+AunM/IG+EP4CwI78AUPU+oKKwPwD9mj7AavM/ADwcPsBS3UBokVVCdmAzwsZdCEJcNSBC7MF6Qi+PZsJGNHHCKIVSQvrg9cEARnrBBlJoQowpukH/thvCkt/EwZR47cHg75w/cMVewPJJtcGixePBALCtPMDcVz80NXTBPL2LQcCLpj8YYHzBkI8SQqrqssEMn1fB3LXNQZDaFEDIg2hBksnewXhKDUKI/vnAACNRP9+G/sFovSFCvPC2wUheC0GotZ7A6A0lwXCSZUHYpuRB8AVcQVIAgsEAhdTAAHKQPxD660CQHCLB3CPMwQiAlMDAtAq/eC21QXB3m8AQBBdALIhNwUBZTEHw+AnA8HKNQEhrk8CYMRFBiEQgQfhteEE8axTBfFmBQeAbZsLU3pdBqMOmQWApBEE0JqDBUFbsQBjIGUFcZgFC8NLuwNh+fMFIeZtBADNOPpCI48A4p6VBBkukwcAf0r+Yaa7BJqqFwcgVG8GAQUJAkLfWQLCCpEBA1CFBMKymQHQoy0GgW4pBYlW6wWDMK0EAkgfAMB8IQEDKOb+sCpjBaCpJQayogEGAViy/2KBJwdhwLkE4YerAcPFJQNR9DMHIN5LAwI8VP7CWokAQH4LBYE5NQPA+hcCAVDLAAP2hQOCLeEDwvR1AAJ2LPkCFo78AtOs+ODY6QVAiucAg92FAALQQPtjposB4H63A4IyfwEDoNr/IxubA
    scores:
      HSIL or worse: 0.0012
      ASC-H: 0.0008
      NILM: 0.0061
      Endocervical cell: 0.0204
      Neutrophil: 0.0988
      Lymphocyte: 0.8333
      Red cell: 0.0344
      Atypical, unexplained: 0.0014
    cell_score: 0.9944
    was: Lymphocyte
    reach: 0.48892
