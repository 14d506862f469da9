"""A circuit with its library gates built as the transpiler builds them, rather than by their definitions.

An adder is defined by a Fourier transform but transpiled to a ripple of carries, so the two share no gate.
"""

from qiskit import QuantumCircuit
from qiskit.circuit.library import (
    FullAdderGate,
    HalfAdderGate,
    ModularAdderGate,
    get_standard_gate_name_mapping,
)
from qiskit.transpiler.passes import HighLevelSynthesis

from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.lowering import Lowering, _Scope
from pytest_qomino._circuits.private import built_definition

ADDERS = (FullAdderGate, HalfAdderGate, ModularAdderGate)
"""Their two forms are one unitary. Those of `MultiplierGate` agree only where its result starts as 0."""


class _KeepingAdders(Lowering):
    def _expanded(self, head: Lowered, scope: _Scope) -> Block:
        operation = head.instruction.operation
        if type(operation) in ADDERS:
            plain, own = type(operation)(operation.num_state_qubits), built_definition(operation)
            if own is None or own == plain.definition:
                return Block([head._replace(instruction=head.instruction.replace(operation=plain))])
        return super()._expanded(head, scope)


def synthesized(circuit: QuantumCircuit, *, from_zeros: bool) -> QuantumCircuit | None:
    """Return a bound circuit with its adders and MCX gates synthesized, or None if it has none.

    `from_zeros` lets them borrow qubits that are still 0. All else is lowered first, since the transpiler
    would take a gate for what its name says.
    """
    lowering = _KeepingAdders(circuit)
    lowered = lowering.whole(circuit).circuit(lowering.frame)
    basis = {*get_standard_gate_name_mapping(), "unitary", "barrier"} - {"mcx"}
    if basis.issuperset(lowered.count_ops()):
        return None
    return HighLevelSynthesis(basis_gates=sorted(basis), qubits_initially_zero=from_zeros)(lowered)
