"""Hypothesis strategies for circuits, states, angles and observables.

Every value shrinks to a simple one, and prints as an expression in Qiskit's own names that builds it again.
`num_qubits` may be a strategy of integers: pass one `st.shared` to several, and their widths are equal.
"""

try:
    import hypothesis  # noqa: F401
except ModuleNotFoundError as error:
    from isingcore.internal.packages import advice_for

    raise ModuleNotFoundError(advice_for(error.name) or str(error), name=error.name) from None

from pytest_qomino.strategies._angles import angles
from pytest_qomino.strategies._circuits import (
    circuits,
    clifford_circuits,
    dynamic_circuits,
    reversible_circuits,
)
from pytest_qomino.strategies._observables import pauli_observables
from pytest_qomino.strategies._states import basis_states, product_states, stabilizer_states, states

__all__ = [
    "angles",
    "basis_states",
    "circuits",
    "clifford_circuits",
    "dynamic_circuits",
    "pauli_observables",
    "product_states",
    "reversible_circuits",
    "stabilizer_states",
    "states",
]
