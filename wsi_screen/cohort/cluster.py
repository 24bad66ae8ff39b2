"""Work as Dask futures. Dask places them, and redoes those of a lost worker.

Only file names, settings and summaries travel. Workers read slides and write stores themselves.
"""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from distributed import Client, Future, KilledWorker, get_worker
from distributed.comm import get_address_host

from wsi_screen import __version__
from wsi_screen.cohort.tasks import Runner
from wsi_screen.errors import SlideError, WsiScreenError
from wsi_screen.networks.runtime.choice import gpu_count
from wsi_screen.paths import usable_cores

if TYPE_CHECKING:
    from wsi_screen.extract.plan import Compute

log = logging.getLogger(__name__)

T = TypeVar("T")
_FETCH_TIMEOUT_S = 30
_POLL_S = 1
_MAX_SLIDES_AT_ONCE = 256


def installed_version() -> str:
    import wsi_screen

    return wsi_screen.__version__


def wrong_version(worker: str, theirs: str, ours: str) -> WsiScreenError:
    return WsiScreenError(
        f"On the worker {worker} wsi-screen is {theirs}, not {ours}. Install the same version there."
    )


def share_of_machine(compute: "Compute", neighbours: int, local_number: int | None) -> "Compute":
    """The device and threads of one of `neighbours` workers. It has a `local_number` if we started it."""
    gpus = gpu_count() if compute.device != "cpu" else 0
    device, threads = compute.device, 1  # on another's cluster, each of Dask's threads has one core
    if local_number is not None:
        threads = usable_cores() // neighbours
        device = f"cuda:{local_number % gpus}" if gpus and device in ("auto", "cuda") else device
    elif gpus:  # which it takes many cores to keep fed
        threads = min(usable_cores(), (os.cpu_count() or 1) // neighbours)
    return replace(compute, device=device, threads=compute.threads or max(1, threads))


def _on_worker(
    version: str,
    local_workers: int,
    hosts: Counter[str],
    function: Callable[..., T],
    arguments: tuple[Any, ...],
) -> T:
    """Checks the version again, since workers may join at any time, and gives a job this worker's share."""
    worker = get_worker()
    if installed_version() != version:
        raise wrong_version(worker.address, installed_version(), version)
    if hasattr(job := arguments[0], "compute"):
        neighbours = local_workers or hosts[get_address_host(worker.address)] or 1
        compute = share_of_machine(job.compute, neighbours, worker.name if local_workers else None)
        compute = replace(compute, tasks_per_process=worker.state.nthreads)
        arguments = (replace(job, compute=compute), *arguments[1:])
    return function(*arguments)


class _Abandoned(BaseException):
    """The whole run is over. It is no `Exception`, so that no slide takes it for a failure of its own."""


class Cluster(Runner):
    """Each slide under way has a thread here, which submits its futures and waits for them."""

    is_local = False

    def __init__(self, client: Client, local_workers: int, wait_minutes: float, advice: str) -> None:
        """`advice` says why there may be no workers, if there are none for `wait_minutes`."""
        self._client, self._local_workers = client, local_workers
        self._wait_minutes, self._advice = wait_minutes, advice
        self._hosts: Counter[str] = Counter()
        self._alone_since: float | None = None
        self._is_over, self._one_suspect = threading.Event(), threading.Lock()

    def each_slide(self, work: Callable[..., T], slides: Iterable[tuple[Any, ...]]) -> list[T]:
        """No more slides are begun than occupy the workers, so memory is flat however many there are."""
        begun, running = [], set[Any]()
        with ThreadPoolExecutor(_MAX_SLIDES_AT_ONCE) as threads:
            try:
                self._slots()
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
        """How many tasks the workers can run at once. Raises if there have been none for too long."""
        everyone = self._client.scheduler_info(n_workers=-1).get("workers", {})
        workers = {
            key: worker["nthreads"] for key, worker in everyone.items() if worker["status"] != "paused"
        }
        self._hosts = Counter(map(get_address_host, everyone))
        if workers:
            self._alone_since = None
        elif self._alone_since is None:
            self._alone_since = time.monotonic()
            log.info("The cluster has no workers. Waiting up to %g minutes for one.", self._wait_minutes)
        elif time.monotonic() - self._alone_since > 60 * self._wait_minutes:
            advice = (
                "Dask has paused them all for lack of memory: give them more." if everyone else self._advice
            )
            raise WsiScreenError(
                f"The cluster has had no workers for {self._wait_minutes:g} minutes. {advice} "
                "Then repeat the command: finished work is kept. A pipeline's `wait_minutes` sets the time."
            )
        return sum(workers.values())

    def _submit(self, function: Callable[..., Any], call: tuple[Any, ...]) -> Future:
        if self._is_over.is_set() or self._client.status != "running":
            raise _Abandoned
        return self._client.submit(
            _on_worker, __version__, self._local_workers, self._hosts, function, call, pure=False
        )

    def _result(self, future: Future) -> Any:
        while not self._is_over.is_set() and not future.cancelled():
            with suppress(TimeoutError, CancelledError):
                if future.exception(timeout=_POLL_S) is None:
                    return future.result(timeout=_FETCH_TIMEOUT_S)
            if future.status == "error":
                raise future.exception()
        raise _Abandoned


def _still_running(slides: set[Any]) -> set[Any]:
    """Waits a moment for a slide to end. What a slide raises is a fault of the whole run."""
    ended, running = wait(slides, _POLL_S, FIRST_COMPLETED)
    for slide in ended:
        slide.result()
    return running
