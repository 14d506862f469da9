"""Pack the requests of a look into jobs for a queue, in which all circuits of a job get the same shots."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_qomino._devices.providers.sampler_options import Twirling

MAX_CIRCUITS = 32  # A request is repeated, to make up its shots, only while the look stays within this.
MAX_JOBS = 4
_MAX_CIRCUITS_IN_A_JOB = 1000
_MAX_EXECUTIONS_IN_A_JOB = 10_000_000  # IBM's limit on circuits times shots.
_SHOTS_WORTH_A_CIRCUIT = 4
TOLERATED_WASTE = 1.125


class Job(NamedTuple):
    """`shots` of each request in `indices`, which may repeat. `executed` is what that costs for each."""

    indices: tuple[int, ...]
    shots: int
    executed: int


def executions(jobs: Sequence[Job]) -> int:
    """Return the shots that the device really executes for `jobs`."""
    return sum(len(job.indices) * job.executed for job in jobs)


def pack(
    shots: Sequence[int],
    twirling: Twirling,
    room: float,
    max_circuits: int | None,
    max_shots: int | None = None,
) -> list[Job]:
    """Return jobs that give request i at least `shots[i]`.

    One job is best. More are used if it would waste over an eighth, or more than the cap has `room` for.
    """
    if twirling.randomizations and twirling.shots_each:  # Each circuit gets that many, whatever is asked.
        best = [_repeating(shots, twirling.executed(1), twirling)]
    else:
        enough = min(room, TOLERATED_WASTE * sum(map(twirling.executed, shots)))
        plans = list(itertools.islice(_plans(shots, twirling), MAX_JOBS))
        best = min(plans, key=lambda jobs: max(enough, executions(jobs)))
    if max_shots:
        best = [_with_fewer_shots(job, max_shots, twirling) for job in best]
    return [part for job in best for part in _within_limits(job, max_circuits)]


def _plans(shots: Sequence[int], twirling: Twirling) -> Iterator[list[Job]]:
    """Yield the best single job, and then ever more jobs, each for requests of like size."""
    units = {math.ceil(size / parts) for size in set(shots) for parts in range(1, MAX_CIRCUITS + 1)}
    most = max(MAX_CIRCUITS, len(shots))
    singles = [
        _repeating(shots, unit, twirling)
        for unit in sorted(units)
        if sum(math.ceil(size / unit) for size in shots) <= most
    ]
    yield [min(singles, key=lambda job: len(job.indices) * (job.executed + _SHOTS_WORTH_A_CIRCUIT))]

    def jobs_for(sizes: set[int]) -> list[Job]:
        size_of = [min(size for size in sizes if size >= own) for own in shots]
        return [
            Job(tuple(i for i, own in enumerate(size_of) if own == size), size, twirling.executed(size))
            for size in sorted(sizes)
        ]

    sizes = {max(shots)}
    while others := sorted(set(shots) - sizes):
        sizes.add(min(others, key=lambda size: executions(jobs_for(sizes | {size}))))
        yield jobs_for(sizes)


def _repeating(shots: Sequence[int], unit: int, twirling: Twirling) -> Job:
    indices = tuple(index for index, size in enumerate(shots) for _ in range(math.ceil(size / unit)))
    return Job(indices, unit, twirling.executed(unit))


def _with_fewer_shots(job: Job, max_shots: int, twirling: Twirling) -> Job:
    parts = math.ceil(job.shots / max_shots)
    each = math.ceil(job.shots / parts)
    return Job(job.indices * parts, each, twirling.executed(each))


def _within_limits(job: Job, max_circuits: int | None) -> Iterator[Job]:
    size = max(1, min(max_circuits or _MAX_CIRCUITS_IN_A_JOB, _MAX_EXECUTIONS_IN_A_JOB // job.executed))
    for start in range(0, len(job.indices), size):
        yield job._replace(indices=job.indices[start : start + size])
