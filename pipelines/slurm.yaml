# Workers as SLURM jobs, through dask-jobqueue (the [slurm] extra). Slides, --out and the cache must be on a
# shared file system. Copy this file and set your queue.
gzip: true
slurm:
  jobs: 10
  queue: compute
  cores: 16
  processes: 16     # a single-threaded worker on each core
  memory: 32GB
  walltime: "04:00:00"
  # For GPUs: processes: 1, job_extra_directives: ["--gres=gpu:1"], worker_extra_args: ["--nthreads", "1"]
