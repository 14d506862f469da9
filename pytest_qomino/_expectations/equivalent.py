"""`Equivalent`."""

from dataclasses import dataclass

from pytest_qomino._assertions.references import ReferenceAssertion
from pytest_qomino._core.arguments import CircuitLike, MatrixLike
from pytest_qomino._oracles.result import Result


@dataclass(frozen=True, eq=False)
class Equivalent:
    """The circuit does what `reference` does: on every input, to the qubits and to the clbits.

    Parameters that are left unbound stand for all their values, and are matched by name. A gate with no
    definition is equal only to itself.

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


class EquivalentAssertion(ReferenceAssertion, kind=Equivalent):
    def read(self, expected: Equivalent) -> None:
        super().read(expected.reference)

    def exact(self) -> Result:
        result = super().exact()
        if result.passed and self.case.device is not None and "shots" in self.idle_settings:
            note = "No shots were taken: a gate with no definition has no output to expect."
            return result.with_notes(note)
        return result
