"""How much more memory this process may take."""

from contextlib import suppress
from pathlib import Path

import psutil

# Where a container sees its own limit: cgroups version 2, then 1.
CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_LIBRARY_BYTES = 2**29  # What Numba and SciPy may still map, which counts against ulimit.


def free_bytes() -> int:
    """Return the least of what the machine, a container and ulimit leave."""
    process = psutil.Process()
    used = process.memory_info()
    rooms = [psutil.virtual_memory().available]
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # Without a limit, the file says "max".
            rooms.append(int(path.read_bytes()) - used.rss)
    if hasattr(process, "rlimit"):
        for resource, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - taken - _LIBRARY_BYTES)
    return max(0, min(rooms))
