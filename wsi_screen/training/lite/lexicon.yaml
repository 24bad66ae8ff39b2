# Model-written phrases for measured traits. A concept holds above, below or between values of one trait, with
# a `soft` edge. Its `words` are adjectives for its `noun`; its `phrases` stand alone. {a|b} lists alternatives.
nouns:
  nucleus: [nucleus, nuclei]
  outline: [nuclear membrane, nuclear outline, nuclear contour, nuclear border, nuclear contours, nucleus]
  chromatin: [chromatin, chromatin pattern, nuclear chromatin]
  cell: [cell, cells]
  cytoplasm: [cytoplasm]
  ratio: ["N:C ratio", N/C ratio, nuclear to cytoplasmic ratio, nucleus-to-cytoplasm ratio, nucleocytoplasmic ratio]

concepts:
  - {trait: nucleus_um, above: 9.5, soft: 0.9, noun: nucleus, words: [large, enlarged, big, swollen, plump],
     phrases: [nuclear enlargement, increased nuclear size, "{variable|varying} nuclear size", anisonucleosis]}
  - {trait: nucleus_um, above: 11.5, soft: 1.1, noun: nucleus,
     words: [very large, markedly enlarged, greatly enlarged, huge, giant, bizarre, pleomorphic],
     phrases: [marked nuclear enlargement, karyomegaly, nuclear pleomorphism, nucleus three times normal size]}
  - {trait: nucleus_um, between: [8.5, 12], soft: 0.7, noun: nucleus,
     words: [mildly enlarged, slightly enlarged, moderately enlarged], phrases: ["{mild|slight} nuclear enlargement"]}
  - {trait: nucleus_um, between: [6.5, 10], soft: 0.6, noun: nucleus, words: [medium-sized, intermediate-sized, normal-sized]}
  - {trait: nucleus_um, below: 7.8, soft: 0.7, noun: nucleus, words: [small, little, non-enlarged],
     phrases: [no nuclear enlargement, nucleus the size of a red cell, small nuclear lobes]}
  - {trait: nucleus_um, below: 5.8, soft: 0.5, noun: nucleus, words: [tiny, very small, pyknotic, shrunken, dot-like]}

  - {trait: cell_um, above: 36, soft: 5, noun: cell, words: [very large, huge, giant, mature squamous, flat squamous, superficial, umbrella, large mature]}
  - {trait: cell_um, above: 22, soft: 4, noun: cell, words: [large, big, enlarged, oncocytic]}
  - {trait: cell_um, above: 16, soft: 2, noun: cell, words: [medium to large, pleomorphic]}
  - {trait: cell_um, between: [13, 26], soft: 1.5, noun: cell,
     words: [medium-sized, intermediate-sized, metaplastic-sized, parabasal, immature, small immature], phrases: [medium-sized leukocyte]}
  - {trait: cell_um, below: 16, soft: 2, noun: cell, words: [small, little, cuboidal], phrases: [small leukocyte]}
  - {trait: cell_um, below: 11.5, soft: 1, noun: cell, words: [very small, tiny, minute, lymphocyte-sized]}

  - {trait: nc_ratio, above: 0.55, soft: 0.07, noun: ratio, words: [very high, markedly increased, extremely high],
     phrases: ["nucleus {fills|occupies most of|nearly fills} the cell", "{barely visible|almost no|minimal|absent} cytoplasm",
               "{bare|naked|stripped} {nuclei|nucleus}", "N:C ratio {above|over} 0.7"]}
  - {trait: nc_ratio, above: 0.35, soft: 0.08, noun: ratio, words: [high, elevated, raised], phrases: [nucleus fills half the cell]}
  - {trait: nc_ratio, above: 0.42, soft: 0.09, noun: cytoplasm, words: [scant, scanty, sparse, little, reduced],
     phrases: ["{thin|narrow} rim of cytoplasm", small amount of cytoplasm]}
  - {trait: nc_ratio, above: 0.22, soft: 0.06, noun: ratio, words: [increased]}
  - {trait: nc_ratio, between: [0.05, 0.25], soft: 0.02, noun: ratio, words: [slightly increased, mildly increased]}
  - {trait: nc_ratio, between: [0.2, 0.52], soft: 0.05, noun: ratio, words: [moderate, intermediate, medium]}
  - {trait: nc_ratio, between: [0.2, 0.52], soft: 0.05, noun: cytoplasm, words: [moderate], phrases: [moderate amount of cytoplasm]}
  - {trait: nc_ratio, below: 0.28, soft: 0.07, noun: ratio, words: [low, normal, preserved, decreased]}
  - {trait: nc_ratio, below: 0.3, soft: 0.08, noun: cytoplasm, words: [abundant, ample, plentiful, voluminous, copious],
     phrases: ["{plenty|lots|a large amount} of cytoplasm"]}
  - {trait: nc_ratio, below: 0.05, soft: 0.015, noun: ratio, words: [very low, extremely low]}

  - {trait: elongation, below: 1.25, soft: 0.07, noun: nucleus, words: [round, circular, spherical, rounded]}
  - {trait: elongation, below: 1.55, soft: 0.1, noun: nucleus, words: [round to oval]}
  - {trait: elongation, between: [1.2, 1.8], soft: 0.07, noun: nucleus, words: [oval, ovoid, elliptical]}
  - {trait: elongation, above: 1.65, soft: 0.12, noun: nucleus, words: [elongated, spindled, cigar-shaped, fusiform, long], phrases: [nuclear elongation]}

  - {trait: irregularity, below: 0.032, soft: 0.012, noun: outline, words: [smooth, regular, even, uniform]}
  - {trait: irregularity, between: [0.02, 0.09], soft: 0.009, noun: outline, words: [slightly irregular, mildly irregular, wavy]}
  - {trait: irregularity, above: 0.042, soft: 0.015, noun: outline,
     words: [irregular, notched, jagged, angular, wrinkled, raisinoid, convoluted, uneven], phrases: [nuclear membrane irregularity]}
  - {trait: irregularity, between: [0.05, 0.22], soft: 0.02, noun: nucleus, words: [indented, kidney-shaped, bean-shaped, folded, reniform, cleaved]}
  - {trait: irregularity, above: 0.17, soft: 0.04, noun: nucleus,
     words: [lobed, multilobed, bilobed, segmented, lobulated, polylobated, band-shaped, horseshoe-shaped],
     phrases: [polymorphonuclear cell, "{two|three|several} nuclear lobes", nuclear segmentation]}
  - {trait: irregularity, below: 0.1, soft: 0.03, noun: nucleus, words: [unlobed, non-lobed, unsegmented], phrases: [mononuclear cell, no nuclear lobes]}

  - {trait: eccentricity, above: 0.2, soft: 0.05, noun: nucleus, words: [eccentric, peripheral, off-centre, basal, displaced],
     phrases: ["plasmacytoid {cell|cells}", nucleus pushed to one side, signet ring cell]}
  - {trait: eccentricity, below: 0.13, soft: 0.04, noun: nucleus, words: [central, centrally placed, centred]}
  - {trait: multinucleated, above: 0.5, soft: 0.15,
     phrases: ["{|occasional |frequent }{binucleation|multinucleation}", "{binucleated|multinucleated} {cell|cells}", "{two|multiple} nuclei"]}
  - {trait: multinucleated, below: 0.5, soft: 0.15, noun: nucleus, words: [single, solitary]}

  - {trait: darkness, above: 1.3, soft: 0.2, noun: nucleus, words: [dark, hyperchromatic, darkly stained, deeply stained],
     phrases: ["{|nuclear }{hyperchromasia|hyperchromatism}"]}
  - {trait: darkness, above: 1.35, soft: 0.2, noun: chromatin, words: [dark, dense, condensed, compact]}
  - {trait: darkness, above: 1.7, soft: 0.2, noun: nucleus, words: [very dark, markedly hyperchromatic, ink-dark, black, opaque],
     phrases: ["{marked|severe} hyperchromasia", very dark chromatin]}
  - {trait: darkness, between: [1.0, 1.6], soft: 0.12, noun: nucleus, words: [mildly hyperchromatic, slightly dark], phrases: ["{mild|slight} hyperchromasia"]}
  - {trait: darkness, below: 1.05, soft: 0.18, noun: nucleus, words: [pale, hypochromatic, light, faint, clear, normochromatic], phrases: [no hyperchromasia, nuclear clearing]}
  - {trait: darkness, below: 1.05, soft: 0.18, noun: chromatin, words: [pale, slightly pale, open, vesicular, powdery, ground-glass, cleared]}
  - {trait: texture, above: 0.13, soft: 0.03, noun: chromatin,
     words: [coarse, clumped, coarsely granular, uneven, irregularly distributed, heterogeneous, clumpy], phrases: [chromatin clumping]}
  - {trait: texture, between: [0.08, 0.18], soft: 0.02, noun: chromatin, words: [granular, salt-and-pepper, speckled, stippled]}
  - {trait: texture, below: 0.11, soft: 0.03, noun: chromatin,
     words: [fine, finely granular, even, evenly distributed, smooth, homogeneous, bland, smudged, uniform]}

  - {trait: warmth, above: 0.15, soft: 0.15, noun: cytoplasm, words: [pink, eosinophilic, red, acidophilic, pink-orange, reddish, pink-violet, pink-grey],
     phrases: ["{orange-red|red|eosinophilic|refractile red|fine red|tiny red|orange|pink} granules", cytoplasmic eosinophilia]}
  - {trait: warmth, above: 0.6, soft: 0.2, noun: cytoplasm, words: [orange, orangeophilic, keratinised, keratinized, bright orange]}
  - {trait: warmth, below: -0.1, soft: 0.15, noun: cytoplasm, words: [blue, basophilic, cyanophilic, blue-green, green, grey-blue, grey-green, bluish, purple]}
  - {trait: density, above: 0.55, soft: 0.13, noun: cytoplasm, words: [dense, dark, thick, opaque, deeply stained, waxy, squamoid], phrases: [dark purple granules]}
  - {trait: density, below: 0.35, soft: 0.09, noun: cytoplasm, words: [pale, thin, translucent, delicate, clear, transparent, lightly stained, wispy]}
  - {trait: granularity, above: 0.05, soft: 0.012, noun: cytoplasm, words: [granular, coarsely granular, densely granular, grainy, speckled],
     phrases: ["{|coarse |many |large }cytoplasmic granules", granules hide the nucleus, ingested pigment]}
  - {trait: granularity, between: [0.015, 0.05], soft: 0.007, noun: cytoplasm, words: [finely granular, faintly granular]}
  - {trait: granularity, below: 0.025, soft: 0.009, noun: cytoplasm, words: [agranular, smooth, homogeneous, glassy], phrases: ["{no|without} granules"]}
  - {trait: vacuoles, above: 0.5, soft: 0.13, noun: cytoplasm, words: [vacuolated, foamy, bubbly, finely vacuolated, frothy, lacy, mucinous],
     phrases: ["{cytoplasmic|large clear|irregular|small} vacuoles", "{mucin|targetoid} vacuole", intracytoplasmic lumen]}
  - {trait: vacuoles, below: 0.33, soft: 0.1, noun: cytoplasm, words: [non-vacuolated, solid], phrases: ["{no|without} vacuoles"]}
  - {trait: halo, above: 0.1, soft: 0.09,
     phrases: ["{|faint |clear |sharp }perinuclear {halo|clearing}", "koilocytic {cavity|change|halo}", koilocyte, dense cytoplasmic rim, clear zone around the nucleus]}
  - {trait: halo, below: 0.0, soft: 0.09, phrases: ["{no|without} {|perinuclear }halo", dense perinuclear cytoplasm]}

  - {trait: crowding, above: 2.5, soft: 0.8, noun: cell, words: [crowded, clustered, tightly packed, cohesive, overlapping],
     phrases: ["{crowded|cohesive|dense|tight|syncytial} {groups|sheets|clusters|aggregates}", "{overlapping|crowded|moulded|molded} nuclei",
               "nuclear {crowding|overlap|moulding|molding}", "{three-dimensional|cannonball} clusters", papillary fragments,
               "{|flat }honeycomb sheets", "{picket-fence|palisaded|pseudostratified} strips", microfollicles]}
  - {trait: crowding, between: [0.5, 3.5], soft: 0.5, phrases: ["{small|loose} {groups|clusters}", flat loose sheets]}
  - {trait: crowding, below: 1.5, soft: 0.7, noun: cell, words: [single, isolated, scattered, dispersed, discohesive, lone]}

  # Only drawn cells teach these.
  - {trait: nucleoli, above: 0.5, soft: 0.15, phrases: ["{prominent|visible|large|conspicuous|distinct|multiple} nucleoli", "{prominent|large|single|central} nucleolus", "{macronucleolus|macronucleoli}"]}
  - {trait: nucleoli, below: 0.5, soft: 0.25, phrases: ["{no|absent|inconspicuous|indistinct|without} nucleoli"]}
  - {trait: groove, above: 0.5, soft: 0.15, noun: nucleus, words: [grooved, coffee-bean], phrases: ["{|occasional |longitudinal |rare }nuclear {grooves|groove}"]}
  - {trait: groove, below: 0.5, soft: 0.25, phrases: ["{no|without} {|nuclear }grooves"]}
  - {trait: inclusion, above: 0.5, soft: 0.15, phrases: ["{intranuclear|nuclear} {pseudoinclusion|pseudoinclusions|inclusion|inclusions}", pseudoinclusions]}
  - {trait: inclusion, below: 0.5, soft: 0.25, phrases: ["{no|without} {pseudoinclusions|inclusions}"]}
  - {trait: spindle, above: 0.5, soft: 0.15, noun: cell, words: [spindle, spindled, elongated, columnar, tadpole, fusiform], phrases: [tapering tail]}
  - {trait: spindle, below: 0.5, soft: 0.25, noun: cell, words: [round to oval, oval]}
  - {trait: polygonal, above: 0.5, soft: 0.15, noun: cell, words: [polygonal, angular, flat]}
  - {trait: polygonal, below: 0.5, soft: 0.2, noun: cell, words: [round, rounded, spherical]}
  - {trait: red_cell, above: 0.5, soft: 0.1,
     phrases: ["red {|blood }{cell|cells}", "{erythrocyte|erythrocytes}", "{biconcave|anucleate|small smooth|uniform pink} disc", central pallor, obscuring blood]}
  - {trait: debris, above: 0.5, soft: 0.1,
     phrases: ["{|amorphous |granular |cellular }debris", stain precipitate, "dust{| particle}", granular fragments, mucus strand, fibre, ink mark,
               air bubble, "{shapeless|air-dried} smudge", acellular material, "{artefact|artifact|contaminant}"]}

# Nothing here measures these, so they are taught to say nothing rather than something arbitrary.
silent:
  - "{necrotic|clean|bloody|inflammatory|mucoid|dirty|filmy bacterial} background"
  - "{psammoma|paranuclear blue|apoptotic} bodies"
  - "{abundant|scant|thick|watery} colloid"
  - "{amyloid clumps|keratin pearls|mitotic figures|tumour diathesis|crush streaks|rosettes|swirls|feathered edges}"
  - "{tuft of cilia|terminal bar|faint flagellum|windows between cells|smooth community border|slit-like spaces|single files}"
  - "{budding yeast|pseudohyphae|long thin filaments|tiny oval spores|branching threads|radiating filaments|bacteria|clue cell}"
  - "{few atypical cells|sparse atypical groups|monotonous cells|fragile cell|small nucleolus|marginal micronucleoli}"
  - "{sharp|indistinct|lacy} cell {border|borders}"
  - "{pink or blue-green cytoplasm|two-tone cytoplasm|cell|nucleus|cytoplasm|chromatin|tissue|specimen|unknown}"
