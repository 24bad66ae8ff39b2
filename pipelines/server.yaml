# A server with several GPUs: one worker on each. More workers than GPUs are never started.
workers: 8
device: cuda
batch_size: 32      # lowered by itself if memory runs out
gzip: true
