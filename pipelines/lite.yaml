# The bundled model: lite-student.yaml, trained on with its first layers fixed.
extends: lite-student
out: runs/lite
start_from: runs/lite-student
seed: 2

steps: 5300
freeze_stem: true
weight_decay: 0.1
decay_from: 0.2
structural_warmup_steps: 0
drawn_weight: 1.5
general_crops: 800
