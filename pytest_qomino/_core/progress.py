"""Long work says how far it is. A check that ends within a few seconds says nothing."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace

FIRST_SECONDS = 3.0
_LATER_SECONDS = 5.0
_watching = threading.local()


@contextlib.contextmanager
def watched(say: Callable[[str], None]) -> Iterator[None]:
    """Let `progress` speak through `say`, in this thread."""
    outer, now = getattr(_watching, "watch", None), time.monotonic()
    _watching.watch = SimpleNamespace(say=say, started=now, speaks_at=now + FIRST_SECONDS)
    try:
        yield
    finally:
        _watching.watch = outer


def progress(done: float, total: float, what: str) -> None:
    """Tell that `done` of the `total` of `what` are done, as in "12 of 150 light cones"."""
    watch = getattr(_watching, "watch", None)
    if watch is not None and (now := time.monotonic()) >= watch.speaks_at:
        watch.speaks_at = now + _LATER_SECONDS
        watch.say(f"{done:,.0f} of {total:,.0f} {what}, after {now - watch.started:.0f} s")
