"""A circuit against a reference of any kind: the comparison of `Equivalent` and of `Snapshot`."""

import contextlib
import copy
from dataclasses import replace
from typing import Any, Self

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.channels import ChannelAssertion
from pytest_qomino._assertions.opaque import OpaqueAssertion
from pytest_qomino._assertions.sweep import SweptAssertion
from pytest_qomino._assertions.unitaries import GatesAssertion
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.operations import unknown_operation
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.qubit_names import without_keys
from pytest_qomino._circuits.sources import is_circuit, is_gate, read_reference
from pytest_qomino._circuits.text.writing import ROUNDING, are_the_same
from pytest_qomino._circuits.wiring import is_gates, never_measures
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._equivalence.last_phases import without_last_phases
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Comparing
from pytest_qomino._questions.contract import Question
from pytest_qomino._states.matrices import Operators, read_operators

_MAX_QUBITS_FOR_TOMOGRAPHY = 8  # Past this, mirror circuits are preferred, though they ignore measurements.


class ReferenceAssertion(SweptAssertion):
    """Compares with gates where the reference is a unitary, and sweeps over unbound parameters.

    Attributes:
        noun: What messages call the reference.
        expects_the_same: Whether to look first if the two have the very same instructions.
    """

    takes_qubits_and_clbits = takes_opaque = True
    noun = "the reference"
    expects_the_same = False

    def read(self, expected: Any) -> None:
        given, case, role = expected, self.case, self.noun.capitalize()
        self.values = case.binding.unbound(case.program.source)
        self._strays: list[str] = []
        self._reference: Program | Operators
        if is_circuit(given) or is_gate(given) or isinstance(given, str):
            self._reference = read_reference(given, case.binding, role, keeps_opaque=True)
            given = self._reference.source
            self.references = [given]
            actual, wanted = self.values, case.binding.unbound(given)
            only_actual = sorted(actual.keys() - wanted.keys())
            only_expected = sorted(wanted.keys() - actual.keys())
            if only_actual and only_expected:  # One may be another under a new name, as after an export.
                raise UsageError(
                    f"The circuit has the parameters {shown(only_actual)}, and {self.noun} "
                    f"{shown(only_expected)}. They are matched by name: rename one set with"
                    " assign_parameters()."
                )
            self.values, self._strays = actual | wanted, sorted(actual.keys() ^ wanted.keys())
        else:
            self._reference = read_operators(given)
        self._given = given
        self._channel: ChannelAssertion | None = None
        self._unitary: GatesAssertion | None = None

    @property
    def reference_program(self) -> Program:
        """The reference, which must be a circuit, at `values`."""
        assert isinstance(self._reference, Program)
        return self._reference

    def place(self) -> None:
        super().place()
        program, reference = self.case.program, self._reference
        self._judge: Assertion | None = None
        if isinstance(reference, Program):
            has_opaque = bool(program.opaque or reference.opaque)
            if has_opaque:
                self.idle_settings = OpaqueAssertion.idle_settings
            if (has_opaque or self.expects_the_same) and self._is_the_same(reference):
                return
            if has_opaque:
                self._judge = OpaqueAssertion((reference, ReferenceAssertion), self.case)
                return
        if program.opaque:
            raise unknown_operation(program.opaque[0])
        self._place_engines()

    def _place_engines(self) -> None:
        program = self.case.program
        if self._channel is None:
            self._channel = ChannelAssertion(self._reference, self.case)
        else:
            self._channel = self._channel.on(program)
        self._judge, self._channel.noun = self._channel, self.noun
        self.idle_settings = self._channel.idle_settings
        if self._is_whole() and self._is_unitary() and not program.final_measurements:
            with contextlib.suppress(UsageError):  # A transpiled reference may compute on spare qubits.
                if self._unitary is None:
                    operator = self._reference if isinstance(self._reference, Program) else self._given
                    self._unitary = GatesAssertion(operator, self.case)
                else:
                    self._unitary = self._unitary.on(program)
                self._judge, self._unitary.noun = self._unitary, self.noun

    def with_program(self, program: Program, binding: Binding) -> Self:
        other = copy.copy(self)
        other.case = replace(self.case, program=program, binding=binding)
        ReferenceAssertion.read(other, self._given)
        other.place()
        other._strays = self._strays
        return other

    def at_these_values(self) -> Result:
        if self._judge is None:
            return Result("pass", f"the circuit has the same instructions as {self.noun}.")
        try:
            return self._judge.exact()
        except LimitError:
            if self.case.initial is None or (result := self._as_states() or self._on_every_input()) is None:
                raise
            return result

    def exact(self) -> Result:
        result = super().exact()
        if not result.passed and self._strays:
            return replace(result, explain=lambda: [*result.explain(), Clue("stray", names=self._strays)])
        if result.passed and self.settings.global_phase == "check" and "global_phase" in self.idle_settings:
            note = "The reference has no global phase, so none was checked."
            return result.with_notes(note)
        return result

    def question(self) -> Question[Any]:
        return super().question() if self._judge is None else self._judge.question()

    def against_gates(self) -> Comparing | None:
        return None if self._judge is None else self._judge.against_gates()

    def target_outputs(self) -> TargetOutputs | None:
        return None if self._judge is None else self._judge.target_outputs()

    def noisy(self, runner: Runner) -> Result:
        assert self._judge is not None
        judge = self._before_measurements() if runner.is_proven else None
        result = (judge or self._judge).noisy(runner)
        if self.values and not runner.is_proven:
            reason = f"at the values {shown(self.values)}, {result.reason}"
            if result.passed:
                reason += " Counts cannot show that for all values."
                return replace(result, decision="fail", reason=reason, advice=Clue("sampled values"))
            return replace(result, reason=reason)
        return result.with_notes(*self.sweep_notes)

    def _as_states(self) -> Result | None:
        """From zeros, wide circuits of gates can be compared as the states that they prepare."""
        case, program, reference = self.case, self.case.program, self._reference
        if not isinstance(reference, Program) or not (is_gates(program) and is_gates(reference)):
            return None
        is_zeros = all(one.vector is not None and list(one.vector) == [1, 0] for one in case.input.parties)
        if not is_zeros or case.qubits or case.clbits or not _measure_alike(program, reference):
            return None
        with contextlib.suppress(UsageError):
            whole = replace(case, qubits=tuple(range(program.num_qubits)))
            result = Assertion.kind_of(reference.body)(reference.body, whole).exact()
            if result.passed:
                return replace(result, reason=f"the circuit does what {self.noun} does on that input.")
            if not program.final_measurements:  # Else they may hide the difference.
                return replace(result, reason=f"the circuit and {self.noun} differ on that input.")
        return None

    def _on_every_input(self) -> Result | None:
        """Return a pass, if there is one. Gates cancel at any width, but only for all inputs at once."""
        with contextlib.suppress(UsageError):
            result = ReferenceAssertion(self._given, replace(self.case, initial=None)).at_these_values()
            if result.passed:
                return replace(result, fidelity=None)
        return None

    def _is_the_same(self, reference: Program) -> bool:
        """Bits that are named out of their order are paired with other bits of the reference."""
        case, atol = self.case, self.settings.atol
        if any(named and list(named) != sorted(named) for named in (case.qubits, case.clbits)):
            return False
        return are_the_same(case.program, reference, ROUNDING if atol is None else min(ROUNDING, atol))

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

    def _before_measurements(self) -> Assertion | None:
        """Return a comparison of the gates alone that passes, for wide circuits that then measure alike."""
        case, program, reference = self.case, self.case.program, self._reference
        if not isinstance(reference, Program) or not reference.final_measurements or not self._is_whole():
            return None
        if program.num_qubits <= _MAX_QUBITS_FOR_TOMOGRAPHY or case.qubits or self.settings.atol is not None:
            return None
        if not (is_gates(program) and is_gates(reference)):
            return None
        # Their clbits are paired already, so the names of Cirq's keys leave no doubt here.
        program, reference = (
            replace(side, source=without_keys(side.source)) for side in (program, reference)
        )
        case = replace(case, program=program, settings=self.settings._replace(global_phase="ignore"))
        for form in filter(
            None, [reference, without_last_phases(reference, reference.final_measurements.values())]
        ):
            with contextlib.suppress(UsageError):
                if (gates := GatesAssertion(form, case)).exact().passed:
                    return gates
        return None


def _measure_alike(program: Program, reference: Program) -> bool:
    """Tell whether both end by measuring the same qubits, and no spare wire, into the same clbits."""
    sides = (program, reference)
    if any(not set(side.final_measurements.values()) <= set(side.outputs) for side in sides):
        return False
    own, other = (
        {c: side.outputs.index(wire) for c, wire in side.final_measurements.items()} for side in sides
    )
    return own == other and program.written == reference.written
