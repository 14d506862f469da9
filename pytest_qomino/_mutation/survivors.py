"""Compare the circuits that the tests build with and without a mutant that they did not catch."""

import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._gate_calls.listening import PUBS
from pytest_qomino._mutation import comparing, evidence
from pytest_qomino._mutation.jobs import Job, JobResult, Run
from pytest_qomino._mutation.mutants import Mutant, MutantResult
from pytest_qomino._mutation.watching import decode, is_same

_MAX_PAIRS_TRIED, _MAX_PAIRS_SHOWN = 20, 3
_MAX_KEPT = 16

_Circuits = list[dict[str, Any]]


class _Sighting(NamedTuple):
    """One circuit, as `watching` describes it: in two runs without the mutant, and in one with it."""

    original: dict[str, Any]
    again: dict[str, Any]
    mutated: dict[str, Any]
    target: evidence.Target


class Quiet(Scope):
    """The checks made here have none of the run's settings, and nobody reads their messages."""

    finds_suspects = False


class Examiner:
    """Keeps the unmutated circuits for the next mutant of the same tests. Threads may share one."""

    def __init__(self) -> None:
        self._originals: dict[tuple[object, ...], JobResult] = {}
        self._lock = threading.Lock()

    def examine(
        self, mutant: Mutant, batches: Sequence[list[str]], run: Run, *, keeps_order: bool
    ) -> MutantResult:
        """Look for a difference in each batch of tests in turn. To show that there is none takes the last.

        With `keeps_order`, a test cannot run without those before it.
        """
        survivor = MutantResult("survived")
        for batch in batches:
            job = Job(mutant, batch, is_watched=True)
            mutated = run(job)
            if mutated.circuits is None:
                return survivor
            original = self._original(job, mutated.saw_imports, run)
            if original.circuits is None:
                return survivor
            # The values of a pub are in no circuit that the project builds.
            is_comparable = mutant.method not in PUBS and len(original.circuits) == len(mutated.circuits)
            test = batch[-1]
            if is_comparable:
                phase_counts = original.phase_counts or mutated.phase_counts
                phase_counts |= mutant.method == "dag.global_phase"
                with self._lock, entered(Quiet()):
                    place = next(_differing(original.circuits, mutated.circuits, phase_counts), None)
                if place is None:
                    continue
                test = original.circuits[place]["test"] or test
            if len(batch) > 1 and not keeps_order:
                job = job._replace(tests=[test])
                mutated = run(job)
            return MutantResult("survived", evidence=self._evidence(job, mutated, run))
        # Circuits that are the same to the last byte may mean that the mutant was not reached.
        is_reached = mutated.is_reached and len(mutated.outcomes) == len(batches[-1])
        return MutantResult("equivalent", note="Every circuit does what it did.") if is_reached else survivor

    def _evidence(self, job: Job, mutated: JobResult, run: Run) -> dict[str, Any] | None:
        """A circuit that differs between two runs without the mutant says nothing about the mutant."""
        original = self._original(job, mutated.saw_imports, run)
        again = self._original(job._replace(is_repeat=True), mutated.saw_imports, run)
        best = None
        with self._lock, entered(Quiet()):
            tried = itertools.islice(_sightings(original, again, mutated, job.tests[-1]), _MAX_PAIRS_TRIED)
            steady = (each for each in tried if is_same(each.original["qpy"], each.again["qpy"]))
            for each in itertools.islice(steady, _MAX_PAIRS_SHOWN):
                if best and each.target.expression is None:
                    break
                values = each.again["parameters"]
                lost = sorted(set(values).difference(each.mutated["parameters"]))
                circuits = decode(each.again["qpy"]), decode(each.mutated["qpy"])
                found = evidence.find(*circuits, each.target, values=values, lost=lost)
                if found and found["check"]:
                    return found
                best = best or found
        return best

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


def _sightings(original: JobResult, again: JobResult, mutated: JobResult, last: str) -> Iterator[_Sighting]:
    """Yield the circuits that the mutant changes: first those of a call, then those that `last` holds."""
    runs, taken = (original, again, mutated), again.taken_names
    found = [
        _Sighting(
            original.held[name],
            again.held[name],
            mutated.held[name],
            evidence.Target(last, name, None, taken),
        )
        for name in again.held
        if all(name in each.held for each in runs)
    ]
    built = [each.circuits or [] for each in runs]
    if len(set(map(len, built))) == 1:
        for first, second, third in zip(*built, strict=True):
            target = evidence.Target(second["test"], second["call"], second["module"], taken)
            found.append(_Sighting(first, second, third, target))

    def ease(each: _Sighting) -> tuple[bool, bool, float]:
        return each.target.expression is None, each.target.module is None, each.again["width"]

    seen = set()
    for each in sorted(found, key=ease):
        texts = old, _, new = each.original["qpy"], each.again["qpy"], each.mutated["qpy"]
        if all(texts) and old != new and texts not in seen and not each.again["is_transpiled"]:
            seen.add(texts)
            if not comparing.act_alike(decode(old), decode(new), phase_counts=False):
                yield each
