# cytospm-open without the prototype and best-prompt terms, in training as in scoring.
extends: cytospm-open
out: runs/cytospm-open-names
spm: {top_p: 0.01, top_q: 0.95, tau: 0.1, lambda1: 0, lambda2: 0}
