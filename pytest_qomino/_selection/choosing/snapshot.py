"""All that a selection needs to know, read once so that every xdist worker chooses from the same facts."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_qomino._selection import parts
from pytest_qomino._selection.choosing.changes import BLIND, CONTEXT, FUNCTION, Changes
from pytest_qomino._selection.choosing.sources import Sources
from pytest_qomino._selection.history import JUNIT_PREFIX, Contents, Record, file_of
from pytest_qomino._selection.mutants import version_of
from pytest_qomino._selection.sharing import NOTHING_SHARED, Sharing

FAILED, EDITED, REACHED, POSSIBLE, UNCHANGED = range(5)
"""How likely a test is to fail, from most to least."""

_LAST_OUTCOMES = {
    "failed": "it failed last time",
    "noise": "it failed last time, from noise",
    "undecided": "it failed last time, undecided",
}


class Facts(NamedTuple):
    """What is known about one test.

    Attributes:
        reason: Why it may have changed; empty if it has not.
        fixtures: The set-up time of each fixture that it shares with other tests.
        covers: The ids of its parts that hold coverage.
    """

    risk: int
    reason: str
    seconds: float
    fixtures: dict[str, float]
    covers: list[str]
    features: list[str]
    sharing: Sharing = NOTHING_SHARED


@dataclass(kw_only=True)
class Snapshot:
    """The history, judged.

    Attributes:
        coverage: For each part that holds coverage, the mask of the statements that ran, by function.
        faults: The past faults that each test found.
        mutants: The mutants that each test is known to have caught.
        edited_mutants: Those of them whose function has been edited since.
        quiet_files: The tests of each file that need not be collected, since none would be run.
        note: Why there is no history to choose from, if there is none.
    """

    tests: dict[str, Facts] = field(default_factory=dict)
    coverage: dict[str, dict[str, int]] = field(default_factory=dict)
    faults: dict[str, list[str]] = field(default_factory=dict)
    mutants: dict[str, list[str]] = field(default_factory=dict)
    edited_mutants: list[str] = field(default_factory=list)
    quiet_files: dict[str, list[str]] = field(default_factory=dict)
    note: str | None = None

    @classmethod
    def take(cls, past: Contents, changes: Changes) -> "Snapshot":
        snapshot = cls()
        for key, part in past.parts.items():
            if part.kind == parts.COVERED:
                functions = json.loads(part.body).items()
                snapshot.coverage[key] = {
                    f"{part.name}::{name}@{digest}": int(mask, 16) for name, (digest, mask) in functions
                }
        for test, record in past.tests.items():
            risk, reason = _judge(test, record, changes)
            snapshot.tests[test] = Facts(
                risk,
                reason,
                record.seconds,
                json.loads(record.fixtures) if record.fixtures else {},
                [key for key in _with_fixtures(record, past) if key in snapshot.coverage],
                json.loads(record.features) if record.features else [],
                _sharing(record, past),
            )
        for fault, test in sorted(past.faults):
            snapshot.faults.setdefault(test, []).append(fault)
        snapshot._add_mutants(past, Sources(changes.inputs.root))
        if not snapshot._has_edits(changes):
            snapshot._add_quiet_files(past, changes)
        return snapshot

    def _has_edits(self, changes: Changes) -> bool:
        """Edited code may spoil what any other test shares, so every file must then be collected."""
        search = changes.inputs.search
        files = (search.name(file) for file in search.test_files if os.path.exists(file))
        return any(facts.risk <= REACHED for facts in self.tests.values()) or not all(
            map(changes.is_recorded, files)
        )

    def _add_quiet_files(self, past: Contents, changes: Changes) -> None:
        quiet = {
            test for test, facts in self.tests.items() if not facts.reason and not past.tests[test].pinned
        }
        # Two files of one name can clash when both are imported, which only importing both shows.
        present = set(map(changes.inputs.search.name, changes.inputs.search.test_files))
        num_named = Counter(map(os.path.basename, past.files.keys() | present))
        for name, listing in past.files.items():
            tests = json.loads(listing.tests)
            if (
                num_named[os.path.basename(name)] == 1
                and quiet.issuperset(tests)
                and not changes.causes(listing.parts)
            ):
                self.quiet_files[name] = tests

    def _add_mutants(self, past: Contents, sources: Sources) -> None:
        """A catch outlives an edit, as a past fault does, for as long as the function is there."""
        for finding in sorted(past.mutants.values()):
            if finding.killers and (version := version_of(sources.outline(finding.path), finding.function)):
                for test in finding.killers:
                    self.mutants.setdefault(test, []).append(finding.mutant)
                if version != finding.version:
                    self.edited_mutants.append(finding.mutant)

    def faults_of(self, tests: list[str]) -> dict[str, list[str]]:
        """Return the past faults of those tests that found any, with the faults imported from JUnit XML."""
        found = {test: self.faults[test] for test in tests if test in self.faults}
        if any(test.startswith(JUNIT_PREFIX) for test in self.faults):
            from qtcs.internal.junit import junit_key

            for test in tests:
                if imported := self.faults.get(JUNIT_PREFIX + junit_key(test)):
                    found[test] = found.get(test, []) + imported
        return found

    def to_json(self) -> str:
        coverage = {key: {f: hex(mask) for f, mask in masks.items()} for key, masks in self.coverage.items()}
        return json.dumps(vars(self) | {"coverage": coverage})

    @classmethod
    def from_json(cls, text: str) -> "Snapshot":
        fields: dict[str, Any] = json.loads(text)
        for test, row in fields["tests"].items():
            facts = Facts(*row)
            fields["tests"][test] = facts._replace(sharing=Sharing(*facts.sharing))
        for masks in fields["coverage"].values():
            masks.update({function: int(mask, 16) for function, mask in masks.items()})
        return cls(**fields)


def _sharing(record: Record, past: Contents) -> Sharing:
    sharing, spoilers = NOTHING_SHARED, []
    for part in filter(None, map(past.parts.get, record.parts.split())):
        if part.kind == parts.SHARING:
            sharing = Sharing(**json.loads(part.body))
        elif part.kind == parts.INPUT and part.name.startswith("victim:"):
            spoilers.append(part.name.removeprefix("victim:"))
    return sharing._replace(follows=sharing.follows + spoilers) if spoilers else sharing


def _with_fixtures(record: Record, past: Contents) -> Iterator[str]:
    for key in record.parts.split():
        part = past.parts.get(key)
        yield from part.body.split() if part and part.kind == parts.THROUGH else [key]


def _judge(test: str, record: Record, changes: Changes) -> tuple[int, str]:
    if record.outcome in _LAST_OUTCOMES:
        return FAILED, _LAST_OUTCOMES[record.outcome]
    if causes := changes.causes(record.parts, test):
        if causes[0].kind == FUNCTION:
            name = file_of(test)
            own = f"{name}::{test[len(name) + 2 :].partition('[')[0].replace('::', '.')}"
            if any(own in cause.functions for cause in causes):
                return EDITED, "it was edited"
        return POSSIBLE if causes[0].kind in (CONTEXT, BLIND) else REACHED, str(causes[0])
    if record.outcome == "skipped":
        return POSSIBLE, "it was skipped last time, so it has not been seen to pass"
    return UNCHANGED, ""
