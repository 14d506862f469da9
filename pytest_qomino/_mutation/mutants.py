"""A mutant, what became of it, and the list of a project's mutants."""

import ast
import importlib.util
import io
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pytest_qomino._gate_calls.call import Site
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import name_in_source
from pytest_qomino._mutation import mutating
from pytest_qomino._mutation.callers import Callers, FromCaller
from pytest_qomino._mutation.project import Project
from pytest_qomino._mutation.sites import SiteUsage
from pytest_qomino._selection.mutants import Statement
from pytest_qomino._selection.parts import digest
from pytest_qomino._selection.source.parsing import parse

Status = Literal["killed", "survived", "equivalent", "invalid", "timeout"]
STATUSES: tuple[Status, ...] = ("killed", "timeout", "survived", "equivalent", "invalid")
CAUGHT = ("killed", "timeout")

_EXEMPTION = re.compile(r"pragma: *no mutate", re.IGNORECASE)
_OPERATORS = {"__and__": "&", "__iand__": "&=", "dag.global_phase": "global_phase"}


@dataclass(frozen=True, eq=False)
class Mutant:
    """A change that is made each time one call runs.

    Attributes:
        id: Stays the same until a call is added to or taken from its function, above it.
        is_idle: Whether the change is known to do nothing, as exchanging the qubits of a cz.
        direct_tests: The tests during which the call ran.
        from_caller: What the call may take from whoever calls its function.
    """

    id: str
    site: Site
    method: str
    change: Change
    statement: Statement
    is_idle: bool
    direct_tests: frozenset[str]
    from_caller: FromCaller = "nothing"

    @property
    def words(self) -> str:
        return f"{_OPERATORS.get(self.method, name_in_source(self.method))}: {self.change.words}"


@dataclass(frozen=True)
class MutantResult:
    """What became of a mutant. `evidence` is a survivor's input and check, as JSON values."""

    status: Status
    killed_by: tuple[str, ...] = ()
    note: str = ""
    evidence: dict[str, Any] | None = None


def score(statuses: Iterable[str]) -> float | None:
    """Return the percentage of the counted mutants that were caught, or None if none counts."""
    counted = [status in CAUGHT for status in statuses if status in (*CAUGHT, "survived")]
    return 100 * sum(counted) / len(counted) if counted else None


class SourceFile:
    """One file of the project, as it is now. Raises ``OSError``, ``SyntaxError`` or ``ValueError``."""

    def __init__(self, root: str, path: str) -> None:
        content = Path(root, path).read_bytes()
        self.path, self.text = path, importlib.util.decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        self._callers = Callers(tree)
        self._outline = parse(path, content)
        self._ends = [(call.end_lineno or 0, call.end_col_offset or 0) for call in calls]
        tokens = tokenize.generate_tokens(io.StringIO(self.text).readline)
        self._exempt = {
            t.start[0] for t in tokens if t.type == tokenize.COMMENT and _EXEMPTION.search(t.string)
        }

    def mutants(self, site: Site, usage: SiteUsage) -> Iterator[Mutant]:
        if self._outline is None or not self._exempt.isdisjoint(range(site.line, site.end[0] + 1)):
            return
        statement = Statement.at(self._outline, site.line)
        earlier = [line for line, column in self._ends if (line, column) < site.end]
        number = sum(Statement.at(self._outline, line).function == statement.function for line in earlier)
        # An operator is no call in the syntax tree, so only its place tells it from the next.
        place = site.end if usage.method in _OPERATORS else number
        from_caller = self._callers.given_at(site, usage.method)
        for change in mutating.chosen(usage.effects):
            what = change.kind, change.which, change.step, change.gate
            name = digest(repr((self.path, statement.function, place, usage.method, what)))[:10]
            yield Mutant(
                id=name,
                site=site,
                method=usage.method,
                change=change,
                statement=statement,
                is_idle=usage.effects[change] == mutating.Effect.NONE and from_caller != "gate",
                direct_tests=frozenset(usage.tests),
                from_caller=from_caller,
            )


def list_mutants(project: Project, sites: dict[Site, SiteUsage]) -> tuple[list[Mutant], dict[str, str]]:
    """Return the mutants in the order of the source, and the text of each file that has any."""
    files: dict[str, SourceFile | None] = {}
    mutants: list[Mutant] = []
    for site in sorted(sites):
        if (path := project.name(site.file)) not in files:
            try:
                files[path] = SourceFile(project.root, path) if project.is_asked_for(path) else None
            except (OSError, SyntaxError, ValueError):  # A test made the file, and took it away again.
                files[path] = None
        if file := files[path]:
            mutants += file.mutants(site, sites[site])
    return mutants, {path: file.text for path, file in files.items() if file}
