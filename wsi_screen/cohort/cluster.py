"""Steps on dask.distributed, which places them and redoes those of a lost worker.

Only file names, settings and summaries travel. Workers read slides and write stores themselves.
"""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, get_worker

from wsi_screen import __version__
from wsi_screen.cohort.tasks import Call, Steps
from wsi_screen.errors import SlideError, UsageError, WsiScreenError
from wsi_screen.models.runtime.choice import gpu_count
from wsi_screen.paths import usable_cores

log = logging.getLogger(__name__)

T = TypeVar("T")
_CONNECT_TIMEOUT_S = 10
_POLL_S = 2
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


@dataclass
class _Slide(Generic[T]):
    number: int
    steps: Steps[T]
    results: list[Any] = field(default_factory=list)
    outstanding: int = 0
    failure: Exception | None = None


class Cluster:
    """Keeps just enough calls submitted to occupy the workers.

    The client's memory then stays flat however many slides there are, and a block that kills its worker
    rarely has another slide's work queued behind it to share the blame.
    """

    is_local = False

    def __init__(self, client: Client, local_workers: int = 0) -> None:
        self._client, self._local_workers = client, local_workers
        self._something_ended = threading.Event()

    def run(self, slides: Iterable[Steps[T]]) -> list[T]:
        waiting = (_Slide(number, steps) for number, steps in enumerate(slides))
        ready: deque[tuple[_Slide[T], int, Call, bool]] = deque()
        running: dict[Future, tuple[_Slide[T], int, Call, bool]] = {}
        finished: dict[int, T] = {}

        def step(slide: _Slide[T], first: bool = False) -> None:
            try:
                if slide.failure:
                    calls = slide.steps.throw(slide.failure)
                else:
                    calls = next(slide.steps) if first else slide.steps.send(slide.results)
            except StopIteration as stop:
                finished[slide.number] = stop.value
                return
            slide.results, slide.outstanding, slide.failure = [None] * len(calls), len(calls), None
            ready.extend((slide, index, call, False) for index, call in enumerate(calls))

        def settle(slide: _Slide[T]) -> None:
            slide.outstanding -= 1
            if not slide.outstanding:
                step(slide)

        if not self._client.nthreads():
            log.info("Waiting for workers to join the cluster.")
        try:
            while True:
                slots = max(1, sum(self._client.nthreads().values()))
                while len(running) < slots:
                    if ready:
                        entry = slide, _, call, _ = ready.popleft()
                        if slide.failure:
                            settle(slide)
                        else:
                            running[self._submit(call)] = entry
                    elif upcoming := next(waiting, None):
                        step(upcoming, first=True)
                    else:
                        break
                if not running:
                    return [finished[number] for number in sorted(finished)]
                self._something_ended.wait(_POLL_S)
                self._something_ended.clear()
                for future in [future for future in running if future.done()]:
                    slide, index, call, is_retry = running.pop(future)
                    try:
                        slide.results[index] = future.result()
                        call.on_done()
                    except KilledWorker:
                        if not is_retry:  # it may only have been queued behind the culprit
                            ready.append((slide, index, call, True))
                            continue
                        slide.failure = SlideError(
                            "A part of this slide keeps killing workers. It may be damaged, or need more "
                            "memory: run it alone, without a cluster, to see which."
                        )
                    except Exception as failure:
                        slide.failure = slide.failure or failure
                    settle(slide)
        except OSError:
            raise WsiScreenError(
                "The Dask scheduler was lost. Repeat the command: finished work is kept."
            ) from None
        finally:
            for slide, *_ in [*ready, *running.values()]:
                slide.steps.close()

    def _submit(self, call: Call) -> Future:
        future = self._client.submit(
            _on_worker, __version__, self._local_workers, call.function, call.arguments, pure=False
        )
        future.add_done_callback(lambda _: self._something_ended.set())
        return future
