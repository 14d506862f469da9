"""Recognise a circuit that differs from its source only because `transpile` borrowed qubits as zeros.

No gate of such a circuit is at fault, so this takes the place of the search for suspects.
"""

from collections.abc import Callable
from dataclasses import replace

from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.case import Case
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import qubits_text
from pytest_qomino._equivalence.synthesis import Builds, builds_of
from pytest_qomino._expectations.equivalent import Equivalent
from pytest_qomino._expectations.unitary import Unitary

_CLEARLY_DIFFERENT = 0.99  # A fidelity that no rounding by the transpiler can make up for.

Comparison = Callable[[QuantumCircuit], Unitary | Equivalent]


class BorrowedZeros:
    """The circuit is what Qiskit makes of the reference from zeros, and what it makes otherwise is right."""

    def __init__(self, builds: Builds, against: Comparison, case: Case) -> None:
        self._builds, self._against, self._case = builds, against, case
        self._borrowing = [
            index for index, gates in enumerate(builds.from_zeros) if gates != builds.from_any_input[index]
        ]

    @classmethod
    def find(cls, expected: object, case: Case) -> "BorrowedZeros | None":
        """Return this cause, if both of its claims were checked and hold."""
        against: Comparison
        if isinstance(expected, Equivalent):
            given, against = expected.reference, Equivalent
        elif isinstance(expected, Unitary):
            given, against = expected.operator, lambda circuit: replace(expected, operator=circuit)
        else:
            return None
        if not (is_circuit(given) or is_gate(given)):
            return None
        reference = case.binding.bind(as_circuit(given, "The reference"), "The reference")
        if reference.layout is not None:
            return None
        try:
            cause = cls(builds_of(reference), against, replace(case, device=None))
        except QiskitError:
            return None
        return cause if cause._holds(reference) else None

    @property
    def words(self) -> str:
        """What happened, and the way out."""
        frame, first = self._builds.frame, self._borrowing[0]
        (gate,) = self._builds.written[first]
        used = {qubit for part in self._builds.from_zeros[first] for qubit in part.qubits}
        borrowed = sorted(frame.find_bit(qubit).index for qubit in used.difference(gate.qubits))
        taken = qubits_text(borrowed) if borrowed else "some qubits"
        return (
            f"transpile() took {taken} to start in 0, to build the reference's {gate.name}. The circuit"
            " differs in nothing else. Transpile with qubits_initially_zero=False, or compare states."
        )

    def shows_on_some_input(self) -> bool:
        """Prove a difference from the stretch that borrows, since all before and after it is the same."""
        builds, case = self._builds, self._case
        if builds.frame.num_clbits or "reset" in builds.frame.count_ops() or case.initial is not None:
            return False
        width = case.program.num_qubits
        if builds.frame.num_qubits != width or len(case.qubits or range(width)) < width:
            return False  # The difference may lie in qubits that are not compared.
        start, stop = self._borrowing[0], self._borrowing[-1] + 1
        stretch = _program(builds.joined(builds.from_zeros[start:stop]))
        settings = case.settings._replace(
            min_fidelity=_CLEARLY_DIFFERENT,
            is_min_fidelity_given=True,
            atol=None,
            global_phase="ignore",
        )
        alone = replace(case, program=stretch, qubits=None, settings=settings)
        return _decision(Unitary(builds.joined(builds.from_any_input[start:stop])), alone) == "bug"

    def _holds(self, reference: QuantumCircuit) -> bool:
        builds = self._builds
        if not self._borrowing:
            return False
        case = replace(self._case, settings=self._case.settings._replace(global_phase="ignore"))
        if _decision(self._against(builds.joined(builds.from_zeros)), case) != "pass":
            return False
        careful = replace(
            case, program=_program(builds.joined(builds.from_any_input)), qubits=None, initial=None
        )
        return _decision(Equivalent(reference), careful) == "pass"


def _program(circuit: QuantumCircuit) -> Program:
    return read_program(circuit, Binding(), "The reference")


def _decision(expected: Unitary | Equivalent, case: Case) -> str | None:
    try:
        return Assertion.kind_of(expected)(expected, case).exact().decision
    except UsageError:
        return None
