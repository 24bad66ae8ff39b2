# One process, with small files. Use it as `wsi-screen run SLIDES --pipeline laptop`.
model: lite
threads: 4          # leaves the machine usable; remove this line to take every core
gzip: true
