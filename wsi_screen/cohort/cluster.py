"""Work as Dask futures. Dask places them, and redoes those of a lost worker.

Only file names, settings and summaries travel. Workers read slides and write stores themselves.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, get_worker

from wsi_screen import __version__
from wsi_screen.cohort.tasks import Runner
from wsi_screen.errors import SlideError, UsageError, WsiScreenError
from wsi_screen.models.runtime.choice import gpu_count
from wsi_screen.paths import usable_cores

log = logging.getLogger(__name__)

T = TypeVar("T")
_CONNECT_TIMEOUT_S = 10
_POLL_S = 1
_MAX_SLIDES_AT_ONCE = 256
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
    workers: int | None, scheduler: str | None, slurm: Mapping[str, Any] | None, device: str
) -> Iterator["Cluster"]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        stack.callback(_restore_environment, dict(os.environ))
        local_workers = 0
        if scheduler:
            address: Any = scheduler
        elif slurm:
            address = stack.enter_context(slurm_cluster(slurm))
            address.scale(jobs=slurm.get("jobs", 1))
        else:
            local_workers = _affordable(workers or 1, device)
            address = stack.enter_context(_local_cluster(local_workers))
        try:
            client = stack.enter_context(Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False))
        except (OSError, ValueError):
            raise WsiScreenError(
                f"No Dask scheduler answers at {address}. Check the address, and that it runs."
            ) from None
        for worker, version in client.run(installed_version, on_error="return").items():
            if version != __version__:
                raise _wrong_version(
                    worker, version if isinstance(version, str) else "not installed", __version__
                )
        if not local_workers:  # whose warnings already reach this terminal
            client.forward_logging("wsi_screen", logging.WARNING)
        if not client.nthreads():
            log.info("Waiting for workers to join the cluster.")
        yield Cluster(client, local_workers)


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
        return SLURMCluster(**{key: value for key, value in options.items() if key != "jobs"})
    except (TypeError, ValueError) as cause:
        raise UsageError(
            f"The pipeline's `slurm` settings are wrong: {cause}. See dask-jobqueue's manual."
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


def installed_version() -> str:
    import wsi_screen

    return wsi_screen.__version__


def _wrong_version(worker: str, theirs: str, ours: str) -> WsiScreenError:
    return WsiScreenError(
        f"On the worker {worker} wsi-screen is {theirs}, not {ours}. Install the same version there."
    )


def _on_worker(
    version: str, local_workers: int, function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Any:
    """Checks the version again, since workers may join at any time, and gives a job this worker's share."""
    from wsi_screen.encode.plan import Job

    worker = get_worker()
    if installed_version() != version:
        raise _wrong_version(worker.address, installed_version(), version)
    if isinstance(job := arguments[0], Job):
        compute, gpus = job.compute, gpu_count()
        threads = (
            max(1, usable_cores() // local_workers) if local_workers else (usable_cores() if gpus else 1)
        )
        device = (
            f"cuda:{worker.name % gpus}"
            if local_workers and gpus and compute.device in ("auto", "cuda")
            else compute.device
        )
        compute = replace(
            compute,
            device=device,
            threads=compute.threads or threads,
            tasks_per_process=worker.state.nthreads,
        )
        arguments = (replace(job, compute=compute), *arguments[1:])
    return function(*arguments)


class _Abandoned(BaseException):
    """The whole run is over. It is no `Exception`, so that no slide takes it for a failure of its own."""


class Cluster(Runner):
    """Each slide under way has a thread here, which submits its futures and waits for them."""

    is_local = False

    def __init__(self, client: Client, local_workers: int = 0) -> None:
        self._client, self._local_workers = client, local_workers
        self._is_over, self._one_suspect = threading.Event(), threading.Lock()

    def each_slide(self, work: Callable[..., T], slides: Iterable[tuple[Any, ...]]) -> list[T]:
        """No more slides are begun than occupy the workers, so memory is flat however many there are."""
        begun, running = [], set[Any]()
        with ThreadPoolExecutor(_MAX_SLIDES_AT_ONCE) as threads:
            try:
                for slide in slides:
                    begun.append(threads.submit(work, *slide))
                    running.add(begun[-1])
                    while len(running) > self._slots():
                        running = _still_running(running)
                while running := _still_running(running):
                    self._slots()
                return [slide.result() for slide in begun]
            except (OSError, _Abandoned):
                raise WsiScreenError(
                    "The Dask scheduler was lost. Repeat the command: finished work is kept."
                ) from None
            finally:
                self._is_over.set()

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        futures = {self._submit(function, call): call for call in calls}
        try:
            for future, call in futures.items():
                try:
                    yield self._result(future)
                except KilledWorker:
                    yield self._second_chance(function, call)
        finally:
            for future in futures:
                future.release()  # after a failure, this cancels the calls that are left

    def _second_chance(self, function: Callable[..., T], call: tuple[Any, ...]) -> T:
        """Dask blames every task that a dead worker held, so this one may only have been in the queue."""
        with self._one_suspect, suppress(KilledWorker):
            return self._result(self._submit(function, call))
        raise SlideError(
            "A part of this slide keeps killing workers. It may be damaged, or need more memory: run it "
            "alone, without a cluster, to see which."
        )

    def _slots(self) -> int:
        return sum(self._client.nthreads().values())

    def _submit(self, function: Callable[..., Any], call: tuple[Any, ...]) -> Future:
        if self._is_over.is_set() or self._client.status != "running":
            raise _Abandoned
        return self._client.submit(_on_worker, __version__, self._local_workers, function, call, pure=False)

    def _result(self, future: Future) -> Any:
        while not self._is_over.is_set() and not future.cancelled():
            with suppress(TimeoutError, CancelledError):
                if future.exception(timeout=_POLL_S) is None:
                    return future.result(timeout=_CONNECT_TIMEOUT_S)
            if future.status == "error":
                raise future.exception()
        raise _Abandoned


def _still_running(slides: set[Any]) -> set[Any]:
    """Waits a moment for a slide to end. What a slide raises is a fault of the whole run."""
    ended, running = wait(slides, _POLL_S, FIRST_COMPLETED)
    for slide in ended:
        slide.result()
    return running
