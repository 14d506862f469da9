"""`Snapshot`."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pytest_qomino._assertions.assertion import ABOUT_SHOTS, Assertion
from pytest_qomino._assertions.references import ReferenceAssertion
from pytest_qomino._circuits.costs import count_gates, depth_of, unrolled
from pytest_qomino._circuits.private import set_layout
from pytest_qomino._circuits.program import Program, ends_of
from pytest_qomino._circuits.symbolic import with_symbols
from pytest_qomino._circuits.text.reading import Stored, read_lines
from pytest_qomino._circuits.text.writing import lines_of, numbered
from pytest_qomino._core.errors import Unfit, UsageError, is_real, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.snapshots import FLAG, Slot, Update, damaged
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.agreement import Comparing
from pytest_qomino._questions.contract import Question

_UNCHANGED = Result("pass", "the circuit has the same instructions as the snapshot.")


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The circuit does what it did when `pytest --qomino-update-snapshots` stored it.

    The comparison is that of `Equivalent`, so a rewrite that keeps the behaviour passes. It takes no shots,
    whatever the backend. The verdict's `cost_change` says what became cheaper or dearer.

    Attributes:
        name: Tells it from the test's other snapshots, which are otherwise numbered in the order of their
            checks. All checks of one name in one test share a snapshot.
        max_growth: The share by which the two-qubit gates, all gates and the depth may each grow. With 0.1,
            40 gates may become 44.

    Examples:
        >>> from qiskit.circuit.library import QFTGate
        >>> from pytest_qomino import Snapshot, qomino_assert
        >>> def test_qft():
        ...     qomino_assert(QFTGate(5), Snapshot(max_growth=0.1))
    """

    name: str | None = None
    max_growth: float | None = None
    _slot: Slot | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name):
            raise UsageError(f"Snapshot got name={shown(self.name)}. Give text, or leave it out.")
        growth = self.max_growth
        if growth is not None and not (is_real(growth) and growth >= 0):
            raise UsageError(f"Snapshot got max_growth={shown(growth)}. Give a share from 0, as in 0.1.")


def in_slot(snapshot: Snapshot, slot: Slot) -> Snapshot:
    """Return a copy that knows its file. The user's own may serve in many checks."""
    placed = copy.copy(snapshot)
    object.__setattr__(placed, "_slot", slot)
    return placed


class _Comparison(ReferenceAssertion):
    noun = "the snapshot"
    expects_the_same = True

    @property
    def may_go_by_counts(self) -> bool:
        return False


class SnapshotAssertion(Assertion, kind=Snapshot):
    """It is judged, and stored, in `settled`. The search for suspects then works on the comparison."""

    idle_settings = ABOUT_SHOTS
    takes_unbound = takes_opaque = takes_qubits_and_clbits = True

    @classmethod
    def for_one_call(cls, expected: Snapshot, scope: Scope) -> Snapshot:
        return expected if expected._slot else in_slot(expected, scope.shelf().slot(expected.name))

    def read(self, expected: Snapshot) -> None:
        assert expected._slot is not None
        self._slot, self._max_growth = expected._slot, expected.max_growth
        self._comparison: _Comparison | None = None
        self._symbolic = self._with_symbols()
        named = {"compared_qubits": self.case.qubits, "compared_clbits": self.case.clbits}
        self._lines = [numbered(word, bits) for word, bits in named.items() if bits]
        self._lines += lines_of(self._symbolic)

    def settled(self) -> Self:
        stored = self._slot.read()
        if self._slot.is_open:
            self._result = self._updated(stored)
        elif stored is None:
            raise UsageError(
                f"The snapshot {self._slot.path} is missing. If the circuit is right, store it: run pytest"
                f" with {FLAG}, and commit the file."
            )
        elif (spared := self._slot.spared) is not None and self._needs(spared, stored):
            self._slot.replace(Update(spared, "the behaviour changed"))
            return self.settled()
        else:
            self._result = self._checked(stored)
        return self

    def exact(self) -> Result:
        return self._result

    def on(self, program: Program) -> Any:
        assert self._comparison is not None
        return self._comparison.on(program)

    def question(self) -> Question[Any]:
        return super().question() if self._comparison is None else self._comparison.question()

    def against_gates(self) -> Comparing | None:
        return None if self._comparison is None else self._comparison.against_gates()

    def target_outputs(self) -> TargetOutputs | None:
        return None if self._comparison is None else self._comparison.target_outputs()

    @property
    def is_one_of_many(self) -> bool:
        return self._comparison is not None and self._comparison.is_one_of_many

    def _with_symbols(self) -> Program:
        """Return the program with only those parameters bound that were given values."""
        program, binding = self.case.program, self.case.binding
        if not (unbound := binding.unbound(program.source)):
            return program
        try:
            return with_symbols(program, binding.values)
        except UsageError as error:
            raise UsageError(
                f"The circuit cannot be stored with its parameters unbound. Give their values, as in"
                f" parameters={{{next(iter(unbound))!r}: 0.5}}. ({error})"
            ) from None

    @property
    def _way_out(self) -> str:
        return f"The snapshot is {self._slot.path}. If the change is meant, run pytest with {FLAG}."

    def _checked(self, stored: list[str]) -> Result:
        result = self._against(stored)
        if self._comparison is not None:
            self.case = self._comparison.case  # It has the values at which the circuit failed.
        return result if result.passed else result.with_notes(self._way_out)

    def _updated(self, stored: list[str] | None) -> Result:
        """A snapshot with the same behaviour and cost stays, so that the diff shows only what matters."""
        news = ""
        if stored is not None:
            if not self._is_unchanged(stored):
                self._parsed(stored)  # A damaged file is not replaced.
            self._max_growth, news = None, "the behaviour may have changed"
            result = self._tried(stored)
            if result.passed and not result.cost_change and _compared(stored) == _compared(self._lines):
                self._slot.keep(self._lines)
                return result
            if result.passed:
                news = "; ".join(filter(None, ["same behaviour", result.cost_change]))
            elif result.decision == "bug":
                news = "the behaviour changed"
        lines = [line.strip() for line in self._lines]
        # Its expressions are tried at values once, here, so that later they can be compared as text.
        is_bound = self._symbolic is self.case.program
        read_back = self._parsed(lines)
        if not (result := _UNCHANGED if is_bound else self._compared_with(read_back)).passed:
            raise UsageError(
                "The circuit cannot be stored with its parameters unbound, since a gate's definition changes"
                f" with their values: {result.reason} Give the values that matter in parameters=."
            )
        self._slot.replace(Update(self._lines, news))
        return replace(result, reason="the circuit is stored as the snapshot.")

    def _needs(self, spared: Sequence[str], stored: list[str]) -> bool:
        """An earlier check of this name may have had an input on which the change does not show."""
        return not self._tried(stored).passed and self._tried([line.strip() for line in spared]).passed

    def _tried(self, stored: list[str]) -> Result:
        try:
            return self._against(stored)
        except UsageError:
            return Result("inconclusive", "")

    def _is_unchanged(self, stored: list[str]) -> bool:
        return stored == [line.strip() for line in self._lines]

    def _parsed(self, lines: list[str]) -> Stored:
        try:
            return read_lines(lines)
        except Unfit as cause:
            raise damaged(self._slot.path, str(cause)) from None

    def _against(self, stored: list[str]) -> Result:
        case, is_unchanged, self._comparison = self.case, self._is_unchanged(stored), None
        if is_unchanged and self._symbolic is case.program:
            return _UNCHANGED
        if is_unchanged and not _has_definitions(case.program):
            return replace(_UNCHANGED, doubt="the angles were compared as they are written, not at values")
        result = self._compared_with(self._parsed(stored))
        return self._with_costs(result) if result.passed and not is_unchanged else result

    def _compared_with(self, stored: Stored) -> Result:
        case, (reference, compared, compared_clbits) = self.case, stored
        inputs, outputs = ends_of(reference)
        width, qubits = case.program.num_qubits, case.qubits
        if len(inputs) == width:
            qubits = _paired(qubits, compared, width)
        else:
            kept = compared or range(len(inputs))
            if len(kept) != len(qubits or range(width)):
                return _other_width(len(qubits or range(width)), len(kept))
            if compared:  # Its other qubits start in 0 too, as a device's spare ones do.
                set_layout(reference, [inputs[q] for q in kept], [outputs[q] for q in kept])
        clbits = _paired(case.clbits, compared_clbits, reference.num_clbits)
        case = replace(case, qubits=qubits, clbits=clbits)
        try:
            self._comparison = _Comparison(reference, case).settled()
            result = self._comparison.exact()
        except UsageError as error:
            message = f"The circuit has changed, and cannot be compared. {error} {self._way_out}"
            raise UsageError(message) from None
        new = sorted(clbit for clbit in case.program.written if clbit >= reference.num_clbits)
        if result.passed and new and clbits is None and self._comparison.reference_program.written:
            return _new_results(new)
        return result

    def _with_costs(self, result: Result) -> Result:
        assert self._comparison is not None
        before, after = _costs(self._comparison.reference_program), _costs(self._symbolic)
        changes = {
            name: f"{name} {old:,} to {after[name]:,}" for name, old in before.items() if old != after[name]
        }
        result = replace(result, cost_change=", ".join(changes.values()))
        if self._max_growth is None:
            return result
        grown = [
            changes[name] for name in changes if after[name] > before[name] * (1 + self._max_growth) + 1e-9
        ]
        if not grown:
            return result
        reason = (
            f"the circuit does what the snapshot does, but has grown past max_growth={self._max_growth}:"
            f" {', '.join(grown)}."
        )
        return replace(result, decision="bug", reason=reason, has_suspects=False)


def _has_definitions(program: Program) -> bool:
    """Tell whether it holds an instruction whose gates could change with the values of its parameters."""
    others = (one.operation for one in program.source.data if not one.is_standard_gate())
    return any(getattr(operation, "params", None) for operation in others)


def _compared(lines: list[str]) -> list[str]:
    return [line for line in lines[:2] if line.startswith("compared_")]


def _paired(
    named: tuple[int, ...] | None, stored: tuple[int, ...] | None, total: int
) -> tuple[int, ...] | None:
    """Return the `named` bits in the order of the snapshot's `total`. They pair off with those named then."""
    if named is None:
        return None
    if len(named) == total == len(then := stored or range(total)):
        return tuple(bit for _, bit in sorted(zip(then, named, strict=True)))
    return tuple(sorted(named))


def _other_width(width: int, stored: int) -> Result:
    reason = (
        f"the circuit has {plural(width, 'qubit')} to compare, and the snapshot {stored}. If some are new"
        " ancillas, name the others in qubits=[...]."
    )
    return Result("bug", reason, has_suspects=False)


def _new_results(clbits: list[int]) -> Result:
    """`Equivalent` takes them for scratch space. But they lengthen each key of the counts."""
    reason = (
        f"the circuit writes the clbits {shown(clbits)}, which the snapshot lacks. If they are scratch space,"
        " name the others in clbits=[...]."
    )
    return Result("bug", reason, has_suspects=False)


def _costs(program: Program) -> dict[str, int]:
    """Count as `Resources` does."""
    body = unrolled(program.body)
    return {
        "two-qubit gates": count_gates(body, 2),
        "gates": count_gates(body, 1),
        "depth": depth_of(body, 1),
    }
