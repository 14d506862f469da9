"""A cache of what was used last, bounded by the total size of its values."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar


class _Sized(Protocol):
    size: int


V = TypeVar("V", bound=_Sized)


class Latest(Generic[V]):
    """Threads may share it. The very latest value stays, however large it is."""

    def __init__(self, max_size: int) -> None:
        self._values: dict[Hashable, V] = {}
        self._size, self._max_size = 0, max_size
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], V]) -> V:
        """Return the value of `key`, which `make` gives if none is kept."""
        with self._lock:
            if (value := self._values.pop(key, None)) is None:
                value = make()
                self._size += value.size
            self._values[key] = value  # The latest comes last.
            while len(self._values) > 1 and self._size > self._max_size:
                self._size -= self._values.pop(next(iter(self._values))).size
            return value
