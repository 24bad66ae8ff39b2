# The bundled model: self-training from lite-bootstrap.yaml, with every label.
extends: lite-bootstrap
out: runs/lite
start_from: runs/lite-bootstrap
teacher: runs/lite-bootstrap
hide: []
seed: 1

steps: 2900
drawn_weight: 1.7
polish_crops: 2000
polish_steps: 2500
