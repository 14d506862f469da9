"""`Unitary`."""

from dataclasses import dataclass

from pytest_qomino._assertions.unitaries import GatesAssertion
from pytest_qomino._core.arguments import CircuitLike, MatrixLike, QubitsLike


@dataclass(frozen=True, eq=False)
class Unitary:
    """The circuit does what `operator` does on every input, superpositions included.

    Attributes:
        operator: A matrix, an `Operator`, a gate, or a circuit (OpenQASM too). It acts on the check's
            `qubits`, by default all but the clean ancillas; any other qubit must be left as it was.
        clean_ancillas: Qubits that start in 0, and must end there.

    Examples:
        >>> from qiskit.circuit.library import CCXGate, RCCXGate
        >>> from pytest_qomino import Unitary, check
        >>> check(CCXGate().definition, Unitary(CCXGate())).outcome
        'pass'
        >>> check(RCCXGate(), Unitary(CCXGate())).outcome  # Only its phases differ.
        'bug'
    """

    operator: MatrixLike | CircuitLike
    clean_ancillas: QubitsLike = ()


class UnitaryAssertion(GatesAssertion, kind=Unitary):
    noun = "the unitary"

    def read(self, expected: Unitary) -> None:
        self._refuse_initial(expected)
        self.read_operator(
            expected.operator, self.case.program.qubits(expected.clean_ancillas, "clean_ancillas")
        )
