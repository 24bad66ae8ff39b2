# The paper's recipe. PentaCyto is private: point `labels` at it, or at COCO data of your own.
# The authors start from WeDetect-Tiny, which this project does not load, and release epoch 9 of the 12.
architecture: cytospm
out: runs/cytospm-paper
vocabulary: [respiratory, serous, thyroid, urinary, cervical]   # an image is scored only within its own
start_from: imagenet
text_encoder: biomedclip
spm: {top_p: 0.01, top_q: 0.95, tau: 0.1, lambda1: 0.1, lambda2: 0.05}

letterbox: true
crop: 640
epochs: 12
batch: 64
learning_rate: 3.0e-4
weight_decay: 0.05
warmup_steps: 1500
decay_from: 0.1667                # after epoch 2
structural_warmup_steps: 3180
mixed_precision: true             # the authors train in float32
checkpoint_every: 500

data:
  - labels: ${PENTACYTO}/annotations/train.json
    complete: true
