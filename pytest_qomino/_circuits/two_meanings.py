"""Gates whose definition does not do what their matrix, or their amplitudes, say.

The circuit under test counts as its definitions, since a device runs those. In an expectation such a gate
could mean either, and is refused.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Operation
from qiskit.circuit.library import PauliEvolutionGate, StatePreparation
from qiskit.quantum_info import Operator, Statevector

from pytest_qomino._circuits.evolution import is_product_formula
from pytest_qomino._circuits.operations import module_of, reading
from pytest_qomino._circuits.private import is_inverted
from pytest_qomino._core.limits import MAX_OWN_GATE_QUBITS

_MAX_INFIDELITY = 1e-9
_MAX_DIFFERENCE = 1e-6


class TwoMeanings(NamedTuple):
    """The `note` for a circuit that fails, and the end of the `refusal` of an expectation that holds it."""

    note: str
    refusal: str


_PRODUCT_FORMULA = TwoMeanings(
    note=(
        "A PauliEvolutionGate counts as its product formula, which is what a device runs. Qiskit's "
        "Statevector and Operator take the exact exponential instead; min_fidelity can allow for the "
        "difference."
    ),
    refusal=(
        "a PauliEvolutionGate whose terms do not commute, so it could mean the exact evolution or its product"
        " formula. For the first give its Operator or Statevector, for the second decompose() it."
    ),
)


def may_have_two_meanings(operation: Operation) -> bool:
    """Tell whether an operation that has a definition also says in another way what it does.

    The tests hold the matrices of Qiskit's other gates equal to their definitions.
    """
    if isinstance(operation, StatePreparation):
        return len(operation.params) == 2**operation.num_qubits
    if isinstance(operation, PauliEvolutionGate):
        return True
    if not isinstance(operation, Gate) or module_of(operation).startswith("qiskit."):
        return False
    return hasattr(operation, "__array__") or type(operation).to_matrix is not Gate.to_matrix


def first_with_two_meanings(operations: Iterable[Any]) -> TwoMeanings | None:
    """Compare the two meanings of each operation. That takes a simulation, so ask only when it matters."""
    for operation in {id(one): one for one in operations}.values():
        with reading(operation):
            if isinstance(operation, PauliEvolutionGate):
                found = _PRODUCT_FORMULA if is_product_formula(operation) else None
            elif isinstance(operation, StatePreparation):
                found = _of_preparation(operation)
            else:
                found = _of_own_gate(operation)
        if found is not None:
            return found
    return None


def _of_preparation(operation: StatePreparation) -> TwoMeanings | None:
    gates: QuantumCircuit = operation.definition
    prepared = Statevector(gates.inverse() if is_inverted(operation) else gates)
    amplitudes = np.array(operation.params, dtype=complex)
    fidelity = abs(np.vdot(prepared.data, amplitudes / np.linalg.norm(amplitudes))) ** 2
    if fidelity > 1 - _MAX_INFIDELITY:
        return None
    fault = f"whose gates, as Qiskit builds them, prepare its amplitudes only with fidelity {fidelity:.9g}"
    return TwoMeanings(
        note=(
            f"The circuit holds a prepare_state or initialize {fault}. A device runs those gates. Qiskit can"
            " go wrong on tiny amplitudes: round them to 5 decimals, and normalise again."
        ),
        refusal=f"a prepare_state or initialize {fault}. Give the amplitudes themselves, or decompose() it.",
    )


def _of_own_gate(gate: Gate) -> TwoMeanings | None:
    if gate.num_qubits > MAX_OWN_GATE_QUBITS:
        return TwoMeanings(
            note=f"The gate {gate.name!r} counts as its definition. Its matrix is too large to compare.",
            refusal=(
                f"the gate {gate.name!r}, whose matrix could differ from its definition, and has over"
                f" {MAX_OWN_GATE_QUBITS} qubits, too many to tell. For the definition, decompose() it."
            ),
        )
    if Operator(gate.definition).equiv(Operator(gate.to_matrix()), rtol=0, atol=_MAX_DIFFERENCE):
        return None
    return TwoMeanings(
        note=(
            f"The gate {gate.name!r} counts as its definition, which is what a device runs. Its matrix says"
            " something else, and Qiskit's Statevector and Operator take that instead."
        ),
        refusal=(
            f"the gate {gate.name!r}, whose matrix and definition differ, so it could mean either. For the"
            " first give its Operator or Statevector, for the second decompose() it."
        ),
    )
