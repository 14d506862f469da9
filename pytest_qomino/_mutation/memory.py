"""Keep results in the history, and find those that still hold."""

import dataclasses
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_qomino._mutation.mutants import CAUGHT, STATUSES, Mutant, MutantResult
from pytest_qomino._selection.findings import Finding
from pytest_qomino._selection.history import Contents
from pytest_qomino._selection.parts import Part, PartMaker, digest

_UNTESTED = "untested"
_WEIGHTIEST_FIRST = (*CAUGHT, "invalid", "survived", "equivalent")


class Recalled(NamedTuple):
    """What is known of a mutant, and the tests that are still to be tried on it."""

    result: MutantResult | None
    untried: list[str]
    left_out: dict[str, str]


class MutantMemory:
    """A finding holds while nothing has changed on which its tests depend. Findings of shards add up."""

    def __init__(self, stored: Contents, has_changed: Callable[[str], bool]) -> None:
        """`has_changed` takes the ids of parts."""
        self._records, self._has_changed = stored.tests, has_changed
        self._findings: dict[str, dict[str, Finding]] = defaultdict(dict)
        for key, finding in stored.mutants.items():
            self._findings[finding.mutant][key] = finding
        self._maker, self._new = PartMaker(), Contents()
        self._lapsed: dict[str, list[str]] = {}

    def recall(self, mutant: Mutant, tests: Sequence[str]) -> Recalled:
        """`tests` are those of this run that can notice the mutant."""
        by_digest = {digest(test): test for test in tests}
        untried, results, left_out = dict(by_digest), [], dict[str, str]()
        lapsed = self._lapsed[mutant.id] = []
        for key, finding in sorted(self._findings[mutant.id].items()):
            details = json.loads(finding.details)
            if (
                not finding.is_trusted
                or finding.version != mutant.statement.version
                or self._has_changed(finding.parts)
            ):
                lapsed.append(key)
            elif tried := by_digest.keys() & finding.tests.split():
                untried = {key: test for key, test in untried.items() if key not in tried}
                left_out |= {test: why for test, why in details["left_out"].items() if digest(test) in tried}
                if finding.status in STATUSES:
                    killed_by = tuple(finding.killers)
                    results.append(
                        MutantResult(finding.status, killed_by, details["note"], _usable(details["evidence"]))
                    )
        result = combined(results)
        if result and result.killed_by:
            self._drop(self._lapsed.pop(mutant.id))  # A test that has changed may no longer catch it.
            return Recalled(result, [], left_out)
        return Recalled(result, list(untried.values()), left_out)

    def remember(
        self, mutant: Mutant, tests: Sequence[str], result: MutantResult | None, left_out: Mapping[str, str]
    ) -> None:
        """Note what trying `tests` gave."""
        tests = result.killed_by if result and result.killed_by else tests
        parts = [self._records[test].parts if test in self._records else "" for test in tests]
        tried = " ".join(sorted(map(digest, tests)))
        details = {
            "is_confined": True,
            "note": result.note if result else "",
            "evidence": result and result.evidence,
            "left_out": {test: left_out[test] for test in tests if test in left_out},
        }
        key = digest(f"{mutant.id} {tried}")
        self._new.mutants[key] = self._findings[mutant.id][key] = Finding(
            mutant=mutant.id,
            path=mutant.statement.path,
            function=mutant.statement.function,
            version=mutant.statement.version,
            status=result.status if result else _UNTESTED,
            killed_by=json.dumps(result.killed_by if result else []),
            tests=tried,
            parts=self._maker.group(" ".join(parts).split()) if all(parts) else "",
            details=json.dumps(details),
            recorded_at=time.time(),
        )
        self._drop(other for other in self._lapsed.pop(mutant.id, ()) if other != key)
        self._new.dropped_mutants.discard(key)

    def forget(self, mutant: Mutant) -> None:
        self._drop(self._findings.pop(mutant.id, ()))

    def forget_gone(self, is_gone: Callable[[Finding], bool]) -> None:
        self._drop(key for found in self._findings.values() for key, row in found.items() if is_gone(row))

    def save(self, add: Callable[[Contents], None]) -> None:
        """Hand over what is new. If `add` raises, it is kept for the next try."""
        self._new.parts |= {key: Part(*part) for key, part in self._maker.take_new().items()}
        if self._new.mutants or self._new.dropped_mutants:
            add(self._new)
            self._new = Contents()

    def _drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._new.mutants.pop(key, None)
            self._new.dropped_mutants.add(key)


def _usable(evidence: dict[str, Any] | None) -> dict[str, Any] | None:
    """A stored check may be of a circuit that it has no way to name."""
    return evidence | {"check": None} if evidence and not evidence.get("circuit") else evidence


def combined(results: Iterable[MutantResult | None]) -> MutantResult | None:
    """Return what holds for all the tests, given what holds for some of them at a time."""
    ranked = sorted(
        filter(None, results), key=lambda each: (_WEIGHTIEST_FIRST.index(each.status), each.killed_by)
    )
    killed_by = tuple(sorted({test for result in ranked for test in result.killed_by}))
    return dataclasses.replace(ranked[0], killed_by=killed_by) if ranked else None
