"""Compare the circuits that the tests build with and without a mutant that they did not catch."""

import itertools
import threading
from collections.abc import Iterator
from typing import Any

from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._mutation import comparing, evidence
from pytest_qomino._mutation.jobs import Job, JobResult, Run
from pytest_qomino._mutation.mutants import Mutant, Result
from pytest_qomino._mutation.watching import decode, is_same

_MAX_PAIRS_TRIED, _MAX_PAIRS_SHOWN = 20, 3
_MAX_KEPT = 16

_Circuits = list[dict[str, Any]]


class Quiet(Scope):
    """The checks made here have none of the run's settings, and nobody reads their messages."""

    finds_suspects = False


class Examiner:
    """Keeps the unmutated circuits for the next mutant of the same tests. Threads may share one."""

    def __init__(self) -> None:
        self._originals: dict[tuple[object, ...], JobResult] = {}
        self._lock = threading.Lock()

    def examine(self, mutant: Mutant, tests: list[str], run: Run) -> Result:
        """One test mostly shows a difference. To show that there is none takes them all."""
        survivor = Result("survived")
        for batch in [tests[:1], tests] if len(tests) > 1 else [tests]:
            job = Job(mutant, batch, is_watched=True)
            mutated = run(job)
            if mutated.circuits is None:
                return survivor
            original = self._original(job, mutated.saw_imports, run)
            if original.circuits is None or len(original.circuits) != len(mutated.circuits):
                return survivor
            phase_counts = original.phase_counts or mutated.phase_counts
            differing = _differing(original.circuits, mutated.circuits, phase_counts)
            with self._lock, entered(Quiet()):
                first = next(differing, None)
            if first is not None:
                again = self._original(job._replace(is_repeat=True), mutated.saw_imports, run).circuits
                if again is None or len(again) != len(original.circuits):
                    return survivor
                with self._lock, entered(Quiet()):
                    places = itertools.chain([first], differing)
                    found = _evidence(places, original.circuits, again, mutated.circuits)
                return Result("survived", evidence=found)
        # Circuits that are the same to the last byte may mean that the mutant was not reached.
        is_reached = mutated.is_reached and len(mutated.outcomes) == len(tests)
        return Result("equivalent", note="Every circuit does what it did.") if is_reached else survivor

    def _original(self, job: Job, saw_imports: bool, run: Run) -> JobResult:
        key = saw_imports, job.is_repeat, tuple(job.tests)
        if (result := self._originals.get(key)) is None:
            result = run(job._replace(is_applied=False))
            self._originals = dict([*self._originals.items(), (key, result)][-_MAX_KEPT:])
        return result


def _differing(original: _Circuits, mutated: _Circuits, phase_counts: bool) -> Iterator[int]:
    """Yield the place of each pair that may differ, the easiest to show first."""
    seen = set()
    for place in sorted(range(len(original)), key=lambda n: (not original[n]["call"], original[n]["width"])):
        pair = old, new = original[place]["qpy"], mutated[place]["qpy"]
        if old is None or new is None:
            yield place
        elif old != new and pair not in seen:
            seen.add(pair)
            if not comparing.act_alike(decode(old), decode(new), phase_counts=phase_counts):
                yield place


def _evidence(
    places: Iterator[int], original: _Circuits, again: _Circuits, mutated: _Circuits
) -> dict[str, Any] | None:
    """A circuit that differs between two runs without the mutant says nothing about the mutant."""
    best = None
    readable = (place for place in places if all(each[place]["qpy"] for each in (original, again, mutated)))
    tried = itertools.islice(readable, _MAX_PAIRS_TRIED)
    steady = (place for place in tried if is_same(original[place]["qpy"], again[place]["qpy"]))
    for place in itertools.islice(steady, _MAX_PAIRS_SHOWN):
        about = again[place]
        if not about["is_transpiled"]:
            found = evidence.find(
                decode(about["qpy"]), decode(mutated[place]["qpy"]), about, mutated[place]["parameters"]
            )
            if found and found["check"]:
                return found
            best = best or found
    return best
