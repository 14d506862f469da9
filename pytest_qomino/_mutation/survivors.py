"""Compare the circuits that the tests build with and without a mutant that they did not catch."""

import threading
from typing import Any

from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._mutation import comparing, evidence
from pytest_qomino._mutation.mutants import Mutant, Result
from pytest_qomino._mutation.trials import Job, Run, Trial
from pytest_qomino._mutation.watching import decode

_MAX_PAIRS_SHOWN = 3
_MAX_KEPT = 16

_Pair = tuple[dict[str, Any], dict[str, Any]]


class Quiet(Scope):
    """The checks made here have none of the run's settings, and nobody reads their messages."""

    finds_suspects = False


class Examiner:
    """Keeps the unmutated circuits for the next mutant of the same tests. Threads may share one."""

    def __init__(self) -> None:
        self._originals: dict[tuple[str, tuple[str, ...]], Trial] = {}
        self._lock = threading.Lock()

    def examine(self, mutant: Mutant, tests: list[str], run: Run) -> Result:
        """One test mostly shows a difference. To show that there is none takes them all."""
        survivor = Result("survived")
        for batch in [tests[:1], tests] if len(tests) > 1 else [tests]:
            job = Job(mutant, batch, is_watched=True)
            original, mutated = self._original(job, run), run(job)
            if original.circuits is None or mutated.circuits is None:
                return survivor
            if len(original.circuits) != len(mutated.circuits):
                return survivor
            pairs = list(zip(original.circuits, mutated.circuits, strict=True))
            with self._lock, entered(Quiet()):
                differs, found = _compare(pairs, original.phase_counts or mutated.phase_counts)
            if differs:
                return Result("survived", evidence=found)
        # Circuits that are the same to the last byte may mean that the mutant was not reached.
        is_reached = mutated.is_reached and len(mutated.outcomes) == len(tests)
        return Result("equivalent", note="Every circuit does what it did.") if is_reached else survivor

    def _original(self, job: Job, run: Run) -> Trial:
        key = job.mutant.site.file, tuple(job.tests)
        if (trial := self._originals.get(key)) is None:
            trial = run(job._replace(is_applied=False))
            self._originals = dict([*self._originals.items(), (key, trial)][-_MAX_KEPT:])
        return trial


def _compare(pairs: list[_Pair], phase_counts: bool) -> tuple[bool, dict[str, Any] | None]:
    """Return whether any two circuits may differ and, if some can be found, evidence that they do."""
    pairs = sorted(pairs, key=lambda pair: (pair[0]["call"] is None, pair[0]["width"]))
    seen, num_differing, best = set(), 0, None
    for old, new in pairs:
        if old["qpy"] == new["qpy"] or (old["qpy"], new["qpy"]) in seen:
            continue
        seen.add((old["qpy"], new["qpy"]))
        original, mutated = decode(old["qpy"]), decode(new["qpy"])
        if comparing.act_alike(original, mutated, phase_counts=phase_counts):
            continue
        num_differing += 1
        found = None if old["is_transpiled"] else evidence.find(original, mutated, old)
        if found and found["check"]:
            return True, found
        best = best or found
        if num_differing == _MAX_PAIRS_SHOWN:
            break
    return num_differing > 0, best
