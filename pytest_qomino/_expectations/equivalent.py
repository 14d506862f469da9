"""`Equivalent`."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.qubit_names import without_keys
from pytest_qomino._circuits.scales import scales_of
from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.progress import progress
from pytest_qomino._diagnosis.aim import Aim
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._expectations.deferring import deferred_distance
from pytest_qomino._expectations.process import CHEAP_WIRES, ProcessAssertion, is_gates, never_measures
from pytest_qomino._expectations.sides import Operators, read_operators
from pytest_qomino._expectations.sweep import Sweep
from pytest_qomino._expectations.unitary import Unitary, UnitaryAssertion
from pytest_qomino._expectations.wide import allowed_angle, may_be_forgiven
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner

RANDOM_VALUES = 32
RANDOM_VALUES_IF_LARGE = 8
_SMALL_QUBITS, _SMALL_INSTRUCTIONS = 8, 1000
_ROLE = "The reference"


@dataclass(frozen=True, eq=False)
class Equivalent:
    """The circuit does what `reference` does: on every input, to the qubits and to the clbits.

    Parameters that are left unbound stand for all their values, and are matched by name.

    Attributes:
        reference: A circuit, which may measure, reset, branch or be transpiled; a channel such as `Kraus` or
            `Choi`; or a matrix with orthonormal columns, whose input is on its first qubits. It acts on the
            check's `qubits`. The circuit's other qubits start in 0, and are discarded.
    """

    reference: Any


class EquivalentAssertion(Assertion, kind=Equivalent):
    """Leaves the comparison to `Unitary` where that means the same, and sweeps over unbound parameters."""

    takes_unbound = True
    takes_qubits_and_clbits = True

    def read(self, expected: Equivalent) -> None:
        given, case = expected.reference, self.case
        self._values = case.binding.unbound(case.program.source)
        self._strays: list[str] = []
        self._notes: tuple[str, ...] = ()
        self._reference: Program | Operators
        if is_circuit(given) or is_gate(given) or isinstance(given, str):
            given = as_circuit(given, _ROLE)
            self._reference = read_program(given, case.binding, _ROLE)
            self._reference.refuse_two_meanings(_ROLE)
            own, due = self._values, case.binding.unbound(given)
            only_own, only_due = sorted(own.keys() - due.keys()), sorted(due.keys() - own.keys())
            if only_own and only_due:  # One may be another under a new name, as after an export.
                raise UsageError(
                    f"The circuit has the parameters {shown(only_own)}, and the reference {shown(only_due)}."
                    " They are matched by name: rename one set with assign_parameters()."
                )
            self._values, self._strays = own | due, sorted(own.keys() ^ due.keys())
        else:
            self._reference = read_operators(given)
        self._given = given
        self._process = ProcessAssertion(self._reference, case)
        self._unitary: Assertion | None = None
        self.idle_settings = self._process.idle_settings

    def place(self) -> None:
        program = self.case.program
        self._known: Result | None = None
        if self._process.case.program is not program:
            self._process = self._process.on(program)
        self._judge: Assertion = self._process
        if self._is_whole() and self._is_unitary() and not program.final_measurements:
            with contextlib.suppress(UsageError):  # A transpiled reference may compute on spare qubits.
                old = self._unitary
                self._unitary = old.on(program) if old else UnitaryAssertion(Unitary(self._given), self.case)
                self._judge = self._unitary

    def settled(self) -> Self:
        if not self._values:
            return self
        names, program, settings = list(self._values), self.case.program, self.settings
        try:
            if settings.exact is False or not self.exact().passed:
                return self
        except LimitError:  # The check says so itself, or goes by counts.
            return self
        is_small = (
            program.num_qubits <= _SMALL_QUBITS and len(program.block.instructions) <= _SMALL_INSTRUCTIONS
        )
        circuits = [program.source, self._given] if isinstance(self._reference, Program) else [program.source]
        sweep = Sweep(
            scales_of(circuits, self._values, {**self.case.binding.values, **self._values}), settings
        )
        rounds = [
            list(sweep.random_values(RANDOM_VALUES if is_small else RANDOM_VALUES_IF_LARGE)),
            list(sweep.special_values(with_mixes=is_small)),
        ]
        tried, num_narrowed = [0, 0], 0
        for kind, sets in enumerate(rounds):
            for attempts in sets:
                progress(sum(tried), sum(map(len, rounds)), "sets of values")
                for attempt in attempts:
                    if (other := self._at(attempt)) is not None:
                        if not other.exact().passed:
                            return other
                        tried[kind] += 1
                        num_narrowed += not kind and attempt is not attempts[0]
                        break
        sweep.refuse_unresolved()
        self._notes = (
            f"{plural(len(names), 'unbound parameter')} took {tried[0] + 1} random and {tried[1]} special"
            f" sets of values. {sweep.chance_of_a_miss(tried[0], num_narrowed)}",
        )
        return self

    def exact(self) -> Result:
        if self._known is None:
            self._known = self._exact()
        result = self._known
        if result.passed:
            ignores_phase = self.settings.global_phase == "check" and "global_phase" in self.idle_settings
            phase = ("The reference has no global phase, so none was checked.",) * ignores_phase
            return replace(result, notes=(*result.notes, *self._notes, *phase))
        if not self._values:
            return result
        listed = ", ".join(f"{name} = {value:.10g}" for name, value in list(self._values.items())[:4])
        reason = f"with {listed}{' and so on' * (len(self._values) > 4)}, {result.reason}"
        clues = [
            Clue("values", values=self._values),
            *[Clue("stray", names=self._strays)] * bool(self._strays),
        ]
        return replace(result, reason=reason, explain=lambda: [*result.explain(), *clues])

    def cancellation(self) -> Cancellation | None:
        return self._judge.cancellation()

    def aim(self) -> Aim | None:
        return self._judge.aim()

    def runs(self) -> int:
        return self._judge.runs()

    @property
    def is_one_of_many(self) -> bool:
        return bool(self._values)

    def noisy(self, runner: Runner) -> Result:
        result = self._judge.noisy(runner)
        if self._values and not runner.is_proven:
            reason = f"at the values {shown(self._values)}, {result.reason}"
            if result.passed:
                reason += " Counts cannot show that for all values."
                return replace(result, decision="fail", reason=reason, advice=Clue("sampled values"))
            return replace(result, reason=reason)
        return replace(result, notes=(*result.notes, *self._notes))

    def _at(self, values: Mapping[str, float]) -> Self | None:
        """Return this assertion at other values; None if an angle is not finite and real there."""
        binding, source = self.case.binding.filling(values), self.case.program.source
        try:
            case = replace(self.case, program=read_program(source, binding, "The circuit"), binding=binding)
            other = type(self)(Equivalent(self._given), case)
        except UsageError:
            return None
        other._values, other._strays = dict(values), self._strays
        return other

    def _exact(self) -> Result:
        if self._judge is not self._process:
            result = self._judge.exact()
            return replace(result, reason=result.reason.replace("the unitary", "the reference"))
        narrow = self._process.exact() if 2 * self.case.program.num_qubits <= CHEAP_WIRES else None
        if narrow is not None and not may_be_forgiven(narrow, self.settings):
            return narrow
        are_different = False
        for unitary in self._before_measurements():
            with contextlib.suppress(LimitError):
                if (result := unitary.exact()).passed:
                    self._judge = unitary
                    return replace(result, reason="the circuit equals the reference, and measures alike.")
                are_different = True
        if self._measures_alike() and not self._is_unitary_before_measurements():
            allowed = allowed_angle(self.settings)
            with contextlib.suppress(Unfit):
                assert isinstance(self._reference, Program)
                if deferred_distance(self.case.program, self._reference, allowed) <= allowed:
                    return Result("pass", "the circuit does what the reference does, in every branch.")
        try:
            return narrow or self._process.exact()
        except LimitError as limit:
            if not are_different:
                raise
            raise LimitError(
                f"{limit} Before their final measurements they differ, though perhaps only by phases that"
                " those hide. To find out, remove the measurements from both."
            ) from None

    def _is_whole(self) -> bool:
        """Tell whether every input of every qubit is compared."""
        case, reference = self.case, self._reference
        width = reference.num_qubits if isinstance(reference, Program) else reference.num_inputs
        if case.clbits is not None:
            return False
        return case.initial is None and width == case.program.num_qubits == len(case.qubits or range(width))

    def _is_unitary(self) -> bool:
        reference = self._reference
        if isinstance(reference, Program):
            return never_measures(reference)
        return not reference.is_channel and reference.num_inputs == reference.num_outputs

    def _measures_alike(self, *, may_permute: bool = False) -> bool:
        """Tell whether both are circuits whose final measurements read the same qubits.

        If they `may_permute`, it is enough that each reads all its qubits.
        """
        program, reference = self.case.program, self._reference
        if not isinstance(reference, Program) or self.case.qubits or self.settings.atol is not None:
            return False
        if not self._is_whole():
            return False
        sides = (program, reference)
        if not all(set(side.final_measurements.values()) <= set(side.outputs) for side in sides):
            return False
        if not all(side.written.issuperset(side.final_measurements) for side in sides):
            return False
        own, due = ({c: s.outputs.index(wire) for c, wire in s.final_measurements.items()} for s in sides)
        are_all = own.keys() == due.keys() and all(
            len(set(s.values())) == program.num_qubits for s in (own, due)
        )
        return program.written == reference.written and (own == due or (may_permute and are_all))

    def _is_unitary_before_measurements(self) -> bool:
        return (
            isinstance(self._reference, Program) and is_gates(self._reference) and is_gates(self.case.program)
        )

    def _before_measurements(self) -> Iterator[Assertion]:
        """Yield comparisons of unitaries, any of which is enough since both then measure alike."""
        if self._measures_alike(may_permute=True) and self._is_unitary_before_measurements():
            assert isinstance(self._reference, Program)
            case = replace(self.case, settings=replace(self.settings, global_phase="ignore"))
            # Their clbits are paired already, so the names of Cirq's keys leave no doubt here.
            case = replace(case, program=replace(case.program, source=without_keys(case.program.source)))
            for form in [self._given, *_without_last_phases(self._reference)]:
                with contextlib.suppress(UsageError):
                    yield UnitaryAssertion(Unitary(without_keys(form)), case)


def _without_last_phases(program: Program) -> Iterator[QuantumCircuit]:
    """Yield the circuit less each diagonal gate that only measurements follow, which transpilers remove."""
    following: dict[Any, str] = {}
    edits: dict[tuple[int, ...], list[Any]] = {}
    for index, (one, *_) in reversed(list(enumerate(program.block.instructions))):
        is_last = one.qubits and all(following.get(qubit) == "measure" for qubit in one.qubits)
        if is_last and one.matrix is not None and not np.any(one.matrix - np.diag(one.matrix.diagonal())):
            edits[index,] = []
        following |= dict.fromkeys(one.qubits, one.name)
    if edits and not program.is_transpiled:
        yield program.edited(edits).block.circuit(program.frame)
