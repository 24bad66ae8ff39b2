classes:
  - {name: NILM, role: benign, prompts: [small nucleus, abundant cytoplasm]}
  - {name: Candida, prompts: [large nucleus, dark nucleus]}
