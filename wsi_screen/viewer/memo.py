"""The last few results of slow work."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Unlike `lru_cache`, it does the work once when several requests want it at the same moment."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, RLock()
        self._kept: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            self._kept[key] = value = self._kept.pop(key) if key in self._kept else make()
            if len(self._kept) > self._size:
                del self._kept[next(iter(self._kept))]
            return value

    def keep_within(self, budget: float, cost: Callable[[T], float], spared: int) -> None:
        """Forget the oldest results, but not the `spared` newest, until the rest are within `budget`."""
        with self._lock:
            while len(self._kept) > spared and sum(map(cost, self._kept.values())) > budget:
                del self._kept[next(iter(self._kept))]
