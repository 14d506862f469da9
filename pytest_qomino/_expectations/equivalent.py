"""`Equivalent`."""

import contextlib
from dataclasses import dataclass, replace
from typing import Self

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.channels import ChannelAssertion
from pytest_qomino._assertions.sweep import SweptAssertion
from pytest_qomino._assertions.unitaries import GatesAssertion
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.qubit_names import without_keys
from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._circuits.wiring import is_gates, never_measures
from pytest_qomino._core.arguments import CircuitLike, MatrixLike
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._equivalence.last_phases import without_last_phases
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Comparing
from pytest_qomino._states.matrices import Operators, read_operators

_MAX_QUBITS_FOR_TOMOGRAPHY = 8  # Past this, mirror circuits are preferred, though they ignore measurements.
_ROLE = "The reference"


@dataclass(frozen=True, eq=False)
class Equivalent:
    """The circuit does what `reference` does: on every input, to the qubits and to the clbits.

    Parameters that are left unbound stand for all their values, and are matched by name.

    Attributes:
        reference: A circuit, which may measure, reset, branch or be transpiled; a channel such as `Kraus` or
            `Choi`; or a matrix with orthonormal columns, whose input is on its first qubits. It acts on the
            check's `qubits`. The circuit's other qubits start in 0, and are discarded.

    Examples:
        >>> from qiskit import transpile
        >>> from qiskit.circuit.library import efficient_su2
        >>> from pytest_qomino import Equivalent, check
        >>> ansatz = efficient_su2(2, reps=1)
        >>> check(transpile(ansatz, basis_gates=["rz", "sx", "cz"]), Equivalent(ansatz)).outcome
        'pass'
    """

    reference: CircuitLike | MatrixLike


class EquivalentAssertion(SweptAssertion, kind=Equivalent):
    """Compares with gates where the reference is a unitary, and sweeps over unbound parameters."""

    takes_qubits_and_clbits = True

    def read(self, expected: Equivalent) -> None:
        given, case = expected.reference, self.case
        self.values = case.binding.unbound(case.program.source)
        self._strays: list[str] = []
        self._reference: Program | Operators
        if is_circuit(given) or is_gate(given) or isinstance(given, str):
            given = as_circuit(given, _ROLE)
            self._reference = read_program(given, case.binding, _ROLE)
            self._reference.refuse_two_meanings(_ROLE)
            self.references = [given]
            actual, wanted = self.values, case.binding.unbound(given)
            only_actual, only_expected = (
                sorted(actual.keys() - wanted.keys()),
                sorted(wanted.keys() - actual.keys()),
            )
            if only_actual and only_expected:  # One may be another under a new name, as after an export.
                raise UsageError(
                    f"The circuit has the parameters {shown(only_actual)}, and the reference "
                    f"{shown(only_expected)}. They are matched by name: rename one set with"
                    " assign_parameters()."
                )
            self.values, self._strays = actual | wanted, sorted(actual.keys() ^ wanted.keys())
        else:
            self._reference = read_operators(given)
        self._given = given
        self._channel = ChannelAssertion(self._reference, case)
        self._unitary: GatesAssertion | None = None
        self.idle_settings = self._channel.idle_settings

    def place(self) -> None:
        super().place()
        program = self.case.program
        if self._channel.case.program is not program:
            self._channel = self._channel.on(program)
        self._judge: Assertion = self._channel
        if self._is_whole() and self._is_unitary() and not program.final_measurements:
            with contextlib.suppress(UsageError):  # A transpiled reference may compute on spare qubits.
                if self._unitary is None:
                    operator = self._reference if isinstance(self._reference, Program) else self._given
                    self._unitary = GatesAssertion(operator, self.case)
                else:
                    self._unitary = self._unitary.on(program)
                self._judge = self._unitary

    def with_program(self, program: Program, binding: Binding) -> Self:
        other = type(self)(Equivalent(self._given), replace(self.case, program=program, binding=binding))
        other._strays = self._strays
        return other

    def at_these_values(self) -> Result:
        return self._judge.exact()

    def exact(self) -> Result:
        result = super().exact()
        if not result.passed and self._strays:
            return replace(result, explain=lambda: [*result.explain(), Clue("stray", names=self._strays)])
        if result.passed and self.settings.global_phase == "check" and "global_phase" in self.idle_settings:
            note = "The reference has no global phase, so none was checked."
            return replace(result, notes=(*result.notes, note))
        return result

    def against_gates(self) -> Comparing | None:
        return self._judge.against_gates()

    def target_outputs(self) -> TargetOutputs | None:
        return self._judge.target_outputs()

    def noisy(self, runner: Runner) -> Result:
        judge = self._before_measurements() if runner.is_proven else None
        result = (judge or self._judge).noisy(runner)
        if self.values and not runner.is_proven:
            reason = f"at the values {shown(self.values)}, {result.reason}"
            if result.passed:
                reason += " Counts cannot show that for all values."
                return replace(result, decision="fail", reason=reason, advice=Clue("sampled values"))
            return replace(result, reason=reason)
        return replace(result, notes=(*result.notes, *self.sweep_notes))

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
        case = replace(case, program=program, settings=replace(self.settings, global_phase="ignore"))
        for form in filter(
            None, [reference, without_last_phases(reference, reference.final_measurements.values())]
        ):
            with contextlib.suppress(UsageError):
                if (gates := GatesAssertion(form, case)).exact().passed:
                    return gates
        return None
