# Workers as SLURM jobs, through dask-jobqueue (the [slurm] extra). Slides, --out and the cache must be on a
# shared file system. Copy this file and set your queue.
gzip: true
wait_minutes: 60    # with no worker running for this long, the run ends; raise it for a busy queue
slurm:
  jobs: 10
  queue: compute
  cores: 16
  processes: 16     # a single-threaded worker on each core
  memory: 64GB      # of the whole job: 4 GB a worker, which leaves room for cytospm
  walltime: "04:00:00"
  # For GPUs: processes: 1, job_extra_directives: ["--gres=gpu:1"], worker_extra_args: ["--nthreads", "1"]
