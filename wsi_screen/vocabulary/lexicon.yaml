# The features that words can name. Model-written, and not reviewed by a pathologist.
# Plurals, hyphens, accents and American spellings need no entry. {a|b} lists alternatives.

# What an adjective can describe. If it has no entry for a part, those of `or` are tried in turn.
parts:
  cell: {nouns: [cell, form, cell shape, cell outline, cell border, cell contour], or: [cytoplasm, nucleus, chromatin]}
  nucleus: {nouns: [nucleus, nuclear], or: [membrane, chromatin]}
  membrane: {nouns: ["nuclear {membrane|outline|contour|border|margin|envelope|edge}", membrane, contour, outline]}
  chromatin: {nouns: [chromatin], or: [nucleus]}
  cytoplasm: {nouns: [cytoplasm, cytoplasmic]}
  ratio: {nouns: ["{N:C|N/C|NC|N C|N to C|nucleocytoplasmic|nucleo-cytoplasmic}{| ratio}",
    "{nuclear|nucleus}{ to | |:|/}{cytoplasm|cytoplasmic}{| area} ratio"]}
  granule: {nouns: [granule, granulation], means: granular cytoplasm}
  vacuole: {nouns: [vacuole], means: vacuolated cytoplasm}
  halo: {nouns: [halo, "{perinuclear|koilocytic|koilocytotic} {halo|clearing|cavity|cavitation|clear zone}"], means: perinuclear halo}
  group: {nouns: [group, cluster, aggregate, clump, fragment, tissue fragment, nest, sheet, architecture, arrangement],
    means: group of cells, or: [cell, nucleus, chromatin, cytoplasm]}

# Words that say how much, or nothing.
very: [very, markedly, marked, greatly, extremely, severely, severe, highly, intensely, really, strikingly, grossly, strongly, tightly, much,
  heavily]
slightly: [slightly, slight, mildly, mild, moderately, somewhat, faintly, minimally, a bit, a little]
fillers: [a, an, the, is, are, be, being, its, their, it, they, there, any, some, all, both, also, quite, rather, fairly, relatively,
  mostly, often, typical, classic, show me, find, find me, look for, search for, look, looking, appear, appearing, appearance, seem,
  shaped, shape, size, sized, stained, staining, colour, coloured, pattern, texture, textured, amount of, type, like, placed, located,
  positioned, distributed, distribution, arranged, visible, present, occasional, frequent, focal, change, feature, multiple, many,
  numerous, several, bright, than normal, than usual, "{around|round|surrounding} the nucleus"]

# A feature holds `above`, `below` or `between` values of a `trait`, with a `soft` edge. Otherwise it is the chance of some
# `classes`, or of an attribute that the encoder has `learned`. With both a trait and `learned`, the attribute is used if
# the model has it. `in_leukocytes` replaces either for a leukocyte, as those attributes were labelled on blood films.
# `words` are its adjectives for the parts in `of`, `strong` ones mean "very", and `phrases` stand alone.
# `leukocytes: true` marks what asks for leukocytes.
cells:
  large nucleus: {trait: nucleus_um, above: 9.5, soft: 0.9, of: [nucleus],
    words: [large, larger, enlarged, enlargement, big, bigger, swollen, plump, increased, oversized],
    strong: [huge, giant, massive, enormous, largest, biggest, bizarre],
    phrases: [karyomegaly, nucleomegaly, macronucleus, "{large|increased} nuclear area"]}
  medium-sized nucleus: {trait: nucleus_um, between: [6.2, 9.5], soft: 0.6, of: [nucleus],
    words: [medium, intermediate, normal-sized, average]}
  small nucleus: {trait: nucleus_um, below: 7.8, soft: 0.7, of: [nucleus], words: [small, smaller, little],
    strong: [tiny, shrunken, minute, dot-like, smallest], phrases: [nucleus the size of a red cell, small nuclear area]}
  large cell: {trait: cell_um, above: 22, soft: 5, of: [cell], in_leukocytes: ["cell_size:big"],
    words: [large, larger, big, bigger, enlarged, enlargement], strong: [huge, giant, enormous, largest, biggest], phrases: [cytomegaly]}
  medium-sized cell: {trait: cell_um, between: [13, 28], soft: 1.5, of: [cell], words: [medium, intermediate-sized, metaplastic-sized]}
  small cell: {trait: cell_um, below: 17, soft: 2, of: [cell], in_leukocytes: ["cell_size:small"],
    words: [small, smaller, little], strong: [tiny, minute, smallest, lymphocyte-sized]}

  high N:C ratio: {trait: nc_ratio, above: 0.35, soft: 0.09, of: [ratio], in_leukocytes: ["nuclear_cytoplasmic_ratio:high"],
    words: [high, higher, large], strong: [highest]}
  raised N:C ratio: {trait: nc_ratio, above: 0.22, soft: 0.09, of: [ratio], in_leukocytes: ["nuclear_cytoplasmic_ratio:high"],
    words: [increased, raised, elevated]}
  scant cytoplasm: {trait: nc_ratio, above: 0.42, soft: 0.09, of: [cytoplasm], in_leukocytes: ["nuclear_cytoplasmic_ratio:high"],
    words: [scant, scanty, sparse, little, reduced], strong: [minimal, barely visible, almost no, hardly any],
    phrases: ["{thin|narrow} rim of cytoplasm", small amount of cytoplasm]}
  moderate N:C ratio: {trait: nc_ratio, between: [0.17, 0.5], soft: 0.05, of: [ratio, cytoplasm], words: [moderate, intermediate, medium]}
  low N:C ratio: {trait: nc_ratio, below: 0.25, soft: 0.07, of: [ratio], in_leukocytes: ["nuclear_cytoplasmic_ratio:low"],
    words: [low, lower, normal, preserved, decreased, small], strong: [lowest]}
  abundant cytoplasm: {trait: nc_ratio, below: 0.25, soft: 0.07, of: [cytoplasm], in_leukocytes: ["nuclear_cytoplasmic_ratio:low"],
    words: [abundant, ample, plentiful, voluminous, copious, generous, wide, broad, "{plenty|lots|a lot|large amount} of"]}

  round nucleus: {trait: elongation, below: 1.25, soft: 0.07, of: [nucleus], in_leukocytes: ["nucleus_shape:unsegmented-round"],
    words: [round, circular, spherical, rounded]}
  oval nucleus: {trait: elongation, between: [1.2, 1.8], soft: 0.07, of: [nucleus], words: [oval, ovoid, elliptical]}
  elongated nucleus: {trait: elongation, above: 1.65, soft: 0.12, of: [nucleus],
    words: [elongated, elongate, elongation, spindled, spindle, cigar, fusiform, long, oblong]}
  smooth nuclear membrane: {trait: irregularity, below: 0.05, soft: 0.018, of: [membrane], words: [smooth, regular, even]}
  irregular nuclear membrane: {trait: irregularity, above: 0.05, soft: 0.02, of: [membrane],
    words: [irregular, irregularly, irregularity, notched, notching, jagged, angular, angulated, wrinkled, wavy, uneven, crenated, misshapen],
    strong: [raisinoid, convoluted, cerebriform]}
  irregular nucleus: {trait: irregularity, above: 0.05, soft: 0.02, of: [nucleus], in_leukocytes: ["nucleus_shape:irregular"],
    words: [irregular, irregularly, irregularity, folded]}
  indented nucleus: {trait: irregularity, between: [0.06, 0.2], soft: 0.02, of: [nucleus], in_leukocytes: ["nucleus_shape:unsegmented-indented"],
    words: [indented, indentation, kidney, bean, reniform, cleaved, clefted]}
  lobed nucleus: {learned: [lobed], of: [nucleus], leukocytes: true,
    in_leukocytes: ["nucleus_shape:segmented-bilobed", "nucleus_shape:segmented-multilobed"],
    words: [lobed, lobated, lobulated, segmented, segmentation, lobe]}
  bilobed nucleus: {of: [nucleus], leukocytes: true, in_leukocytes: ["nucleus_shape:segmented-bilobed"],
    words: ["{bi|bi-|two-}{lobed|lobate|lobar}", spectacle], phrases: ["{two|2} {|nuclear }lobes"]}
  band-shaped nucleus: {of: [nucleus], leukocytes: true, in_leukocytes: ["nucleus_shape:unsegmented-band"],
    words: [band, banded, stab, horseshoe, C-shaped, U-shaped, sausage]}
  binucleated cell: {learned: [binucleated], of: [cell],
    words: ["{bi|bi-}{nucleated|nucleate|nuclear|nucleation}"], phrases: ["{two|double|2} nuclei"]}
  eccentric nucleus: {trait: eccentricity, above: 0.2, soft: 0.05, of: [nucleus],
    words: [eccentric, eccentrically, peripheral, peripherally, off-centre, basal, basally, displaced], phrases: [nucleus pushed to one side]}
  central nucleus: {trait: eccentricity, below: 0.13, soft: 0.04, of: [nucleus], words: [central, centrally, centred]}

  dark nucleus: {trait: darkness, above: 1.1, soft: 0.15, of: [nucleus, chromatin, cell],
    words: [dark, darker, darkly, deeply stained, deeply staining], strong: [ink-dark, India-ink, inky, black, coal-black, opaque, darkest]}
  hyperchromatic nucleus: {trait: hyperchromasia, above: 1.1, soft: 0.15, of: [nucleus, chromatin, cell],
    words: [hyperchromatic, hyperchromasia, hyperchromatism, hyperchromia]}
  pale nucleus: {trait: darkness, below: 0.92, soft: 0.15, of: [nucleus, chromatin],
    words: [pale, paler, pallor, hypochromatic, hypochromasia, light, lightly, faint, clear, clearing, cleared, powdery, washed-out]}
  normochromatic nucleus: {trait: darkness, between: [0.8, 1.2], soft: 0.08, of: [nucleus], words: [normochromatic, euchromatic]}
  condensed chromatin: {trait: darkness, above: 1.1, soft: 0.15, of: [chromatin], in_leukocytes: ["chromatin_density:densely"],
    words: [dense, densely, densely packed, condensed, compact]}
  open chromatin: {trait: darkness, below: 0.92, soft: 0.15, of: [chromatin], in_leukocytes: ["chromatin_density:loosely"],
    words: [open, vesicular, loose, loosely, loosely packed, lacy, dispersed, immature]}
  coarse chromatin: {trait: texture, above: 0.13, soft: 0.03, of: [chromatin], in_leukocytes: ["chromatin_density:densely"],
    words: [coarse, coarsely, clumped, clumpy, clumping, coarsely granular, uneven, unevenly, irregular, irregularly, heterogeneous]}
  granular chromatin: {trait: texture, between: [0.08, 0.18], soft: 0.02, of: [chromatin], words: [granular, salt-and-pepper, speckled, stippled]}
  fine chromatin: {trait: texture, below: 0.11, soft: 0.03, of: [chromatin], in_leukocytes: ["chromatin_density:loosely"],
    words: [fine, finely, finely granular, even, evenly, smooth, homogeneous, bland, smudged, smudgy, uniform, delicate]}

  pink cytoplasm: {trait: warmth, above: 0.1, soft: 0.12, of: [cytoplasm],
    words: [pink, pinkish, eosinophilic, eosinophilia, red, acidophilic, pink-orange, reddish, pink-violet, pink-grey]}
  orange cytoplasm: {trait: warmth, above: 0.6, soft: 0.2, of: [cytoplasm], words: [orange, orangeophilic, orangeophilia, orangophilic]}
  blue-green cytoplasm: {trait: warmth, below: -0.1, soft: 0.15, of: [cytoplasm], words: [cyanophilic, blue-green, green, grey-green, cyan, teal]}
  blue cytoplasm: {trait: warmth, below: -0.1, soft: 0.15, of: [cytoplasm], in_leukocytes: ["cytoplasm_colour:blue"],
    words: [blue, basophilic, basophilia, bluish, deep blue, dark blue]}
  light blue cytoplasm: {trait: warmth, below: -0.1, soft: 0.15, of: [cytoplasm], in_leukocytes: ["cytoplasm_colour:light blue"],
    words: ["{light|pale|sky} blue"]}
  purple-blue cytoplasm: {trait: warmth, between: [-0.5, 0], soft: 0.1, of: [cytoplasm], in_leukocytes: ["cytoplasm_colour:purple blue"],
    words: [purple, violet, "{purple|purplish|violet|grey|greyish}-blue", "blue-{grey|purple}", lilac]}
  dense cytoplasm: {trait: density, above: 0.55, soft: 0.13, of: [cytoplasm], words: [dense, dark, thick, opaque, deeply stained, waxy, squamoid, hard]}
  pale cytoplasm: {trait: density, below: 0.4, soft: 0.12, of: [cytoplasm], in_leukocytes: ["cytoplasm_texture:clear"],
    words: [pale, thin, translucent, delicate, clear, transparent, light, lightly, wispy]}
  frosted cytoplasm: {of: [cytoplasm], leukocytes: true, in_leukocytes: ["cytoplasm_texture:frosted"], words: [frosted, ground-glass]}
  granular cytoplasm: {trait: granularity, above: 0.075, soft: 0.018, of: [cytoplasm], in_leukocytes: ["granularity:yes"],
    words: [granular, granularity, granulated, granule-rich, densely granular, grainy, speckled], strong: [coarsely granular],
    phrases: ["{abundant|prominent} {|cytoplasmic }granules"]}
  finely granular cytoplasm: {trait: granularity, between: [0.03, 0.08], soft: 0.012, of: [cytoplasm], in_leukocytes: ["granule_type:small"],
    words: ["{finely|faintly} granular"]}
  agranular cytoplasm: {trait: granularity, below: 0.05, soft: 0.018, of: [cytoplasm], in_leukocytes: ["granularity:no"],
    words: [agranular, smooth, homogeneous, glassy]}
  small granules: {trait: granularity, between: [0.03, 0.08], soft: 0.012, of: [granule], leukocytes: true,
    in_leukocytes: ["granule_type:small"], words: [small, fine, tiny, dust-like]}
  coarse granules: {trait: granularity, above: 0.1, soft: 0.018, of: [granule], leukocytes: true,
    in_leukocytes: ["granule_type:coarse"], words: [coarse, large, big]}
  round granules: {of: [granule], leukocytes: true, in_leukocytes: ["granule_type:round"], words: [round, spherical, refractile]}
  red granules: {trait: warmth, above: 0.1, soft: 0.12, of: [granule], leukocytes: true, in_leukocytes: ["granule_colour:red"],
    words: [red, reddish, orange, orange-red, red-orange, eosinophilic]}
  pink granules: {trait: warmth, above: 0.1, soft: 0.12, of: [granule], leukocytes: true, in_leukocytes: ["granule_colour:pink"],
    words: [pink, neutrophilic, lilac]}
  purple granules: {of: [granule], leukocytes: true, in_leukocytes: ["granule_colour:purple"],
    words: [purple, violet, dark, basophilic, blue, metachromatic, purple-black, blue-black]}
  vacuolated cytoplasm: {learned: [vacuoles], of: [cytoplasm], in_leukocytes: ["cytoplasm_vacuole:yes"],
    words: [vacuolated, vacuolation, vacuolisation, vacuolised, vacuolar, foamy, bubbly, finely vacuolated, frothy, lacy],
    phrases: ["{large|small|fine|clear|large clear|irregular}{| cytoplasmic} vacuoles"]}
  perinuclear halo: {trait: halo, above: 0.1, soft: 0.09, learned: [halo], of: [halo],
    words: [clear, sharp, faint, large, perinuclear, haloed], phrases: ["clear {zone|space|area} {around|round} the nucleus", dense cytoplasmic rim]}

  elongated cell: {trait: cell_elongation, above: 1.6, soft: 0.25, of: [cell], words: [elongated, elongate, long, tall],
    strong: [spindle, spindled, spindly, fusiform]}
  flat cell: {trait: density, below: 0.55, soft: 0.13, of: [cell], words: [flat, flattened]}
  oval cell: {trait: cell_elongation, below: 1.7, soft: 0.25, of: [cell], words: [oval, ovoid]}
  round cell: {trait: cell_irregularity, below: 0.06, soft: 0.02, of: [cell], in_leukocytes: ["cell_shape:round"],
    words: [round, rounded, spherical, circular]}
  polygonal cell: {trait: cell_irregularity, above: 0.05, soft: 0.02, of: [cell], in_leukocytes: ["cell_shape:irregular"],
    words: [polygonal, polyhedral, angular, irregular, irregularly]}
  single cell: {trait: group_size, below: 2, soft: 0.6, of: [cell],
    words: [single, singly, isolated, scattered, dispersed, discohesive, dyscohesive, lone, individual, solitary]}

  atypical cell: {trait: atypia, above: -0.85, soft: 1.2, of: [cell, nucleus],
    words: [atypical, atypia, abnormal, abnormality, suspicious, "{cytological|cytologic|cellular} atypia"]}
  normal cell: {trait: atypia, below: -0.85, soft: 1.2, of: [cell, nucleus], words: [normal, benign, bland, unremarkable, healthy]}

  # Kinds of cell, which the encoder's classes tell.
  epithelial cell: {classes: [HSIL or worse, ASC-H, LSIL, ASC-US, NILM, other], phrases: [epithelial, epithelium]}
  squamous cell: {classes: [HSIL or worse, ASC-H, LSIL, ASC-US, NILM], phrases: [squamous, squame, squamous epithelium]}
  neither squamous nor a leukocyte: {classes: [other], phrases: [non-squamous epithelial]}
  NILM: {classes: [NILM], phrases: ["{normal|benign} squamous", negative for intraepithelial lesion or malignancy]}
  ASC-US: {classes: [ASC-US], phrases: [ASCUS, atypical squamous cells of undetermined significance]}
  LSIL: {classes: [LSIL], phrases: [LGSIL, "low-grade {squamous intraepithelial lesion|SIL|squamous lesion}"]}
  ASC-H: {classes: [ASC-H], phrases: [ASCH, atypical squamous cells cannot exclude HSIL]}
  HSIL: {classes: [HSIL or worse], phrases: [HGSIL, HSIL or worse, "high-grade {squamous intraepithelial lesion|SIL|squamous lesion}"]}
  leukocyte: {classes: [Neutrophil, Lymphocyte, Eosinophil, Basophil, Monocyte, Macrophage, Mast cell, Erythroblast, Immature granulocyte],
    leukocytes: true, phrases: ["white {|blood }cell", WBC, inflammatory, inflammation]}
  neutrophil: {classes: [Neutrophil], leukocytes: true,
    phrases: [polymorph, poly, "polymorphonuclear{| leukocyte}", PMN, neutrophilic granulocyte, acute inflammation, pus]}
  lymphocyte: {classes: [Lymphocyte], leukocytes: true, phrases: [lymphoid, lymphocytic]}
  eosinophil: {classes: [Eosinophil], leukocytes: true}
  basophil: {classes: [Basophil], leukocytes: true}
  monocyte: {classes: [Monocyte], leukocytes: true, phrases: [monocytic]}
  macrophage: {classes: [Macrophage], leukocytes: true, phrases: [histiocyte, "{alveolar|pulmonary} macrophage"]}
  mast cell: {classes: [Mast cell], leukocytes: true, phrases: [mastocyte]}
  erythroblast: {classes: [Erythroblast], leukocytes: true, phrases: [normoblast, "nucleated {red cell|red blood cell|RBC}", NRBC]}
  immature granulocyte: {classes: [Immature granulocyte], leukocytes: true}
  debris: {classes: [Debris], phrases: ["{amorphous|granular|cellular} debris", artefact, contaminant, "dust{| particle}", stain precipitate]}

# These are about groups, and name the measurements of the group table.
groups:
  group of cells: {trait: nuclei, above: 2, soft: 3, of: [group, cell], words: [clustered, grouped, cohesive]}
  large group: {trait: area_um2, above: 2500, soft: 1200, of: [group], words: [large, big], strong: [huge, largest]}
  small group: {trait: area_um2, below: 1500, soft: 400, of: [group], words: [small, little], strong: [tiny]}
  crowded group: {trait: crowding, above: 0.3, soft: 0.04, of: [group, cell, nucleus],
    words: [crowded, crowding, packed, closely packed, densely packed, tight, compact], strong: [overlapping, overlap, overlapped]}
  loose group: {trait: crowding, below: 0.24, soft: 0.04, of: [group], words: [loose, loosely, loosely cohesive]}
  thick dark group: {trait: density, above: 0.5, soft: 0.1, of: [group],
    words: [dark, hyperchromatic, thick, dense, three-dimensional, 3D, 3-D, 3-dimensional, multilayered]}
  flat group: {trait: density, below: 0.4, soft: 0.1, of: [group],
    words: [flat, thin, monolayer, monolayered, two-dimensional, 2D, 2-D]}
  evenly spaced nuclei: {trait: spacing_regularity, above: 0.72, soft: 0.07, of: [group, nucleus, cell],
    words: ["{evenly|regularly|uniformly} spaced", orderly, organised], phrases: ["{even|regular} {|nuclear }spacing"]}
  disordered nuclei: {trait: spacing_regularity, below: 0.62, soft: 0.07, of: [group, nucleus, cell],
    words: [disordered, disorderly, disorganised, haphazard, jumbled, chaotic, "{unevenly|irregularly} spaced"],
    phrases: [loss of polarity, architectural disarray]}
  nuclei of varied size: {trait: anisonucleosis, above: 0.38, soft: 0.08, of: [group],
    phrases: [anisonucleosis, anisokaryosis, "{variable|varying|varied} nuclear size", "{variation in nuclear size|nuclear size variation}",
      variably sized nuclei, "nuclei of {varying|different|variable} size"]}
  uniform nuclei: {trait: anisonucleosis, below: 0.28, soft: 0.06, of: [group, nucleus], words: [uniform, monotonous, monomorphic]}
  rounded group: {trait: solidity, above: 0.88, soft: 0.04, of: [group], words: [round, rounded, spherical, smooth]}
  branching group: {trait: solidity, below: 0.76, soft: 0.06, of: [group], words: [branching, branched, arborising, ragged, irregular, finger-like]}
  elongated group: {trait: elongation, above: 2.2, soft: 0.4, of: [group], words: [elongated, long, linear]}
  nuclei round a lumen: {trait: lumen, above: 0.55, soft: 0.12, of: [group], phrases: ["{|central }lumen", ring of nuclei]}

# Known to cytologists, and not seen by the model. Whatever needs one of these is refused, with its name.
unseen:
  nucleoli: ["{|macro|micro}nucleolus", nucleolated]
  nuclear grooves: [groove, grooved, coffee-bean]
  inclusions: ["{|pseudo|pseudo-}inclusion", "ground-glass {nucleus|chromatin}", "{marginated|clock-face|cartwheel} chromatin", viral]
  three or more nuclei in a cell: ["{multi|multi-}{nucleated|nucleate|nucleation}", "{multiple|many|several} nuclei"]
  # Its head is wrong about most of its best 20 val cells: at this scale, lobes beyond two cannot be counted.
  how many lobes there are beyond two (ask for a lobed nucleus): ["{multi|multi-|poly|tri}{lobed|lobated|lobulated|lobate}",
    hypersegmented, "{three|four|several|many|multiple} {|nuclear }lobes"]
  what makes a leukocyte abnormal: ["{atypical|abnormal|malignant|neoplastic|reactive} {lymphocyte|lymphoid|leukocyte|monocyte}",
    lymphoma, leukaemia, leukaemic, "{|lympho|myelo}blast", toxic, hypogranular, hypolobated, Pelger-Huet, Auer rod]
  degeneration: [degenerated, degenerate, degenerative, apoptotic, apoptosis, karyorrhexis, karyolysis, smudge cell, ghost cell, crush,
    crushed, air-drying]
  stroma: [stroma, stromal, fibroblast, myoepithelial, endothelial, capillary, granuloma, granulomatous, epithelioid]
  mitoses: [mitosis, mitoses, mitotic]
  cilia: [cilia, ciliated, terminal bar]
  pigment: [pigment, pigmented, melanin, haemosiderin, carbon, anthracotic]
  mucin: [mucin, mucinous, targetoid, intracytoplasmic lumen]
  glycogen: [glycogen, glycogenated]
  how cells meet: ["{|intercellular }window", cell-in-cell, cannibalism, intercellular bridge, "{sharp|distinct|indistinct|lacy} cell border"]
  # Described without them, "metaplastic" found none of 30 labelled cells in its best 20.
  what sets metaplastic cells apart: ["{cytoplasmic|spidery} {process|processes}"]
  whorls: [whorl, swirl, pearl]
  organisms: [organism, bacteria, bacterial, "{|cocco|lacto}bacilli", fungus, fungi, fungal, yeast, "{|pseudo}hyphae", spore, filament, flagellum,
    parasite, Candida, Trichomonas, trichomonad, Actinomyces, Aspergillus, Pneumocystis, Cryptococcus]
  what has no nucleus: [colloid, amyloid, psammoma, crystal, cast, mucus, necrosis, necrotic, diathesis, background, fibrin, fibre,
    blood, clot, "red {|blood }cell", erythrocyte, RBC, platelet, anucleate, no nucleus, bubble]
