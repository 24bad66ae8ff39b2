# The bundled model: lite-student.yaml, trained on with its first layers fixed.
extends: lite-student
out: runs/lite
start_from: runs/lite-student
seed: 2

steps: 9300
freeze_stem: true
weight_decay: 0.1
decay_from: 0.2
structural_warmup_steps: 0
grounding_crops: 9600
naming_crops: 2000
general_crops: 800
