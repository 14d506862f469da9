"""`Transpiles`. It is about passes rather than a circuit, so `_passes/` judges it, with other checks."""

from dataclasses import dataclass

from pytest_qomino._assertions.assertion import ABOUT_SHOTS, Assertion
from pytest_qomino._core.arguments import CircuitLike
from pytest_qomino._core.errors import UsageError


@dataclass(frozen=True, eq=False)
class Transpiles:
    """A transpiler pass, a list of them or a `PassManager` keeps what `circuit` does.

    Give the passes in place of a check's circuit. They run once, on a copy. What they give is read through
    its layout and compared as by `Equivalent`: on every input, unless the check has `initial`. With `qubits`
    or `clbits`, only what they name must end the same. No device takes part. A failure names the first pass
    that broke the circuit, and shows the few gates that it takes.

    Attributes:
        circuit: The input of the passes. It may measure, reset, branch and have unbound parameters.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from qiskit.transpiler.passes import CommutativeCancellation, RemoveResetInZeroState
        >>> from pytest_qomino import Transpiles, check
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.reset(0), circuit.cx(0, 1), circuit.z(0), circuit.cx(0, 1)
        >>> check(CommutativeCancellation(), Transpiles(circuit)).outcome
        'pass'
        >>> check(RemoveResetInZeroState(), Transpiles(circuit)).reason
        'RemoveResetInZeroState takes qubits to start in 0, and is wrong on other inputs.'
    """

    circuit: CircuitLike


class TranspilesAssertion(Assertion, kind=Transpiles):
    idle_settings = ABOUT_SHOTS

    def read(self, expected: Transpiles) -> None:
        raise UsageError("Transpiles is about passes, so it cannot stand inside another expectation.")
