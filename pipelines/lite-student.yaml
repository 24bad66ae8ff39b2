# The second step towards lite: self-training from lite-bootstrap.yaml, with every label.
extends: lite-bootstrap
out: runs/lite-student
start_from: runs/lite-bootstrap
teacher: runs/lite-bootstrap
hide: []
seed: 1

steps: 2900
drawn_weight: 1.7
