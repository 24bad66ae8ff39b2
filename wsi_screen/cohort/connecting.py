"""Start a Dask cluster on this machine or on SLURM, or join one that runs."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import Client, LocalCluster, Status

from wsi_screen import __version__
from wsi_screen.cohort.cluster import Cluster, installed_version, wrong_version
from wsi_screen.errors import UsageError, WsiScreenError
from wsi_screen.networks.runtime.choice import gpu_count
from wsi_screen.paths import usable_cores

log = logging.getLogger(__name__)

WAIT_MINUTES = 2.0
SLURM_WAIT_MINUTES = 60.0
_CONNECT_TIMEOUT_S = 10
_NEVER_PAUSE = "export DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False"
"""Dask pauses a worker at 80% of its memory until results are freed. Ours hold a network, so never go on."""
_SETTINGS = {
    # Dask would keep its last thousand messages, each with a vocabulary in it.
    "distributed.admin.low-level-log-length": 10,
    # These would wake every process up to a hundred times a second, on cores that are all busy.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    # By default a worker returns every tile's memory to the system, only to ask for it again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@contextmanager
def connect(
    workers: int | None,
    scheduler: str | None,
    slurm: Mapping[str, Any] | None,
    device: str,
    wait_minutes: float | None,
) -> Iterator[Cluster]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        stack.callback(_restore_environment, dict(os.environ))
        local_workers = 0
        if scheduler:
            address: Any = scheduler
            advice = f"Start some with `dask worker {scheduler}`, or see in their logs why they stopped."
        elif slurm:
            address = stack.enter_context(slurm_cluster(slurm))
            _submit_jobs(address, slurm.get("jobs", 1))
            wait_minutes = wait_minutes or SLURM_WAIT_MINUTES
            advice = "The jobs were still queued, ran out of time, or failed: see `sacct` and slurm-*.out."
        else:
            local_workers = _affordable(workers or 1, device)
            with _deaf_to_ctrl_c():
                address = stack.enter_context(_local_cluster(local_workers))
            advice = "They may be out of memory: try fewer --workers."
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False))
        except (OSError, ValueError):
            raise WsiScreenError(
                f"No Dask scheduler answers at {address}. Check the address, and that it runs."
            ) from None
        for worker, version in client.run(installed_version, on_error="return").items():
            if version != __version__:
                raise wrong_version(
                    worker, version if isinstance(version, str) else "not installed", __version__
                )
        if local_workers:  # or each would import it in turn, as its first task came
            client.run(_import_the_work)
        else:  # local workers' warnings already reach this terminal
            client.forward_logging("wsi_screen", logging.WARNING)
        yield Cluster(client, local_workers, wait_minutes or WAIT_MINUTES, advice)


def _import_the_work() -> None:
    import wsi_screen.extract.blocks  # noqa: F401


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started in here never hear Ctrl-C, which a terminal sends to all and each would answer with
    a traceback. This process hears it when the block ends, and stops them in order."""
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    _start_resource_tracker()  # starting it later would lift the mask
    heard = []
    handler = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # threads and children inherit it
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if heard:
        signal.raise_signal(signal.SIGINT)


def _start_resource_tracker() -> None:
    """It frees the semaphores of workers that were slow to stop, and would print a warning as it does."""
    before = os.environ.get("PYTHONWARNINGS")
    os.environ["PYTHONWARNINGS"] = "ignore:resource_tracker"
    try:
        resource_tracker.ensure_running()
    finally:
        del os.environ["PYTHONWARNINGS"]
        os.environ.update({} if before is None else {"PYTHONWARNINGS": before})


def _restore_environment(before: dict[str, str]) -> None:
    """Dask starts a worker by setting OMP_NUM_THREADS=1 and the like in this process, and leaves them."""
    for name in dask.config.get("distributed.nanny.pre-spawn-environ"):
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)


def slurm_cluster(options: Mapping[str, Any]) -> Any:
    try:
        from dask_jobqueue import SLURMCluster
    except ImportError:
        raise UsageError("SLURM needs dask-jobqueue. Install wsi-screen with its [slurm] extra.") from None
    try:
        arguments = {key: value for key, value in options.items() if key != "jobs"}
        prologue = arguments.get("job_script_prologue") or dask.config.get(
            "jobqueue.slurm.job-script-prologue"
        )
        arguments["job_script_prologue"] = [_NEVER_PAUSE, *(prologue or [])]
        return SLURMCluster(**arguments)
    except (TypeError, ValueError) as cause:
        raise UsageError(
            f"The pipeline's `slurm` settings are wrong: {cause}. See dask-jobqueue's manual."
        ) from None


def _submit_jobs(cluster: Any, jobs: int) -> None:
    """`scale` would submit in the background, where a refusal is a logged traceback and stops nothing."""

    async def submit() -> None:
        for _ in range(jobs):
            cluster.worker_spec.update(cluster.new_worker_spec())
        await cluster

    try:
        cluster.sync(submit)
    except (OSError, RuntimeError, ValueError) as cause:
        for job in cluster.workers.values():
            job.status = Status.failed  # or closing the cluster fails an assertion of Dask's
        said = " ".join(str(cause).rpartition("stderr:")[2].split())
        raise WsiScreenError(
            f"SLURM did not take the jobs ({said}). Check that sbatch works here, and the queue, memory and "
            "walltime in the pipeline file."
        ) from None


def _affordable(workers: int, device: str) -> int:
    limit, kind = (gpus, "GPU") if device != "cpu" and (gpus := gpu_count()) else (usable_cores(), "core")
    if workers > limit:
        log.warning("Starting %d worker(s), not %d: one for each %s.", limit, workers, kind)
    return min(workers, limit)


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
