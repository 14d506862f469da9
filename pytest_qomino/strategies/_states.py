"""States, each in a form that `initial` and `expected` accept. Only `states` builds 2^n numbers."""

import cmath
from math import pi

import numpy as np
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from pytest_qomino.strategies._angles import angles
from pytest_qomino.strategies._arguments import MAX_GATES, Width, widths
from pytest_qomino.strategies._drawing import draw_list, draw_qubits
from pytest_qomino.strategies._printing import DrawnCircuit, DrawnStatevector

MAX_DENSE_QUBITS = 12
_MAX_SPARSE_AMPLITUDES = 8
_MAX_DRAWN_AMPLITUDES = 32  # The rest of a dense state comes from a seed, and shrinks as a whole.
_POLAR_ANGLES = angles(min_value=0, max_value=pi)
_PHASES = angles(min_value=-pi, max_value=pi)
_SIZES = st.sampled_from([1.0, 0.5, 1e-4, 1e-8]) | st.floats(1e-3, 1)
# The gates that prepare 0, 1, +, -, r and l.
_AXIS_STATES = st.sampled_from([(), ("x",), ("h",), ("x", "h"), ("h", "s"), ("h", "sdg")])


def basis_states(num_qubits: Width) -> st.SearchStrategy[str]:
    """Generate bitstrings, qubit 0 rightmost. They shrink towards zeros.

    Examples:
        >>> from hypothesis import given, settings
        >>> from qiskit.circuit.library import SwapGate
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import basis_states
        >>> @settings(max_examples=5, deadline=None)
        ... @given(basis_states(2))
        ... def test(bits):
        ...     qomino_assert(SwapGate(), bits[::-1], initial=bits)
        >>> test()
    """
    return _basis_states(widths(num_qubits))


def product_states(num_qubits: Width) -> st.SearchStrategy[QuantumCircuit]:
    """Generate unentangled states, as circuits that prepare them with an ry and an rz on each qubit.

    Examples:
        >>> from hypothesis import given, settings
        >>> from math import pi
        >>> from qiskit.circuit.library import RXGate
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import product_states
        >>> @settings(max_examples=5, deadline=None)
        ... @given(product_states(1))
        ... def test(state):
        ...     qomino_assert(RXGate(2 * pi), state, initial=state)
        >>> test()
    """
    return _product_states(widths(num_qubits))


def stabilizer_states(num_qubits: Width) -> st.SearchStrategy[QuantumCircuit]:
    """Generate stabilizer states, as Clifford circuits that prepare them. Up to 20 qubits, any can come.

    Examples:
        >>> from hypothesis import given, settings
        >>> from qiskit.quantum_info import StabilizerState
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import stabilizer_states
        >>> @settings(max_examples=5, deadline=None)
        ... @given(stabilizer_states(3))
        ... def test(state):
        ...     qomino_assert(state, StabilizerState(state))
        >>> test()
    """
    return _stabilizer_states(widths(num_qubits))


def states(num_qubits: Width) -> st.SearchStrategy[Statevector]:
    """Generate states of up to 12 qubits. They shrink to fewer amplitudes, of equal size and simple phase.

    Half are dense. The rest have a few amplitudes, with tiny ones among them.

    Examples:
        >>> from hypothesis import given, settings
        >>> from qiskit.circuit.library import SwapGate
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import states
        >>> @settings(max_examples=5, deadline=None)
        ... @given(states(2))
        ... def test(state):
        ...     qomino_assert(SwapGate(), state.reverse_qargs(), initial=state)
        >>> test()
    """
    return _states(widths(num_qubits, MAX_DENSE_QUBITS))


@st.composite
def _basis_states(draw: st.DrawFn, widths: st.SearchStrategy[int]) -> str:
    # Wide integers from Hypothesis are mostly small, which would leave the high qubits in 0.
    return "".join("01"[draw(st.booleans())] for _ in range(draw(widths)))


@st.composite
def _product_states(draw: st.DrawFn, widths: st.SearchStrategy[int]) -> QuantumCircuit:
    circuit = DrawnCircuit(draw(widths), name="drawn")
    for qubit in range(circuit.num_qubits):
        polar, phase = draw(_POLAR_ANGLES), draw(_PHASES)
        if polar:
            circuit.ry(polar, qubit)
        if polar and phase:
            circuit.rz(phase, qubit)
    return circuit


@st.composite
def _stabilizer_states(draw: st.DrawFn, widths: st.SearchStrategy[int]) -> QuantumCircuit:
    # A stabilizer state is an affine subspace with quadratic phases. So it comes from a product of the six
    # axis states by at most one cz or cx for each pair of qubits.
    width = draw(widths)
    circuit = DrawnCircuit(width, name="drawn")
    for qubit in range(width):
        for name in draw(_AXIS_STATES):
            getattr(circuit, name)(qubit)
    if width > 1:
        for name, qubits in draw_list(draw, _links(width), 0, min(MAX_GATES, width * (width - 1))):
            getattr(circuit, name)(*qubits)
    return circuit


@st.composite
def _links(draw: st.DrawFn, width: int) -> tuple[str, list[int]]:
    return draw(st.sampled_from(["cx", "cz"])), draw_qubits(draw, 2, width)


@st.composite
def _states(draw: st.DrawFn, widths: st.SearchStrategy[int]) -> Statevector:
    size = 2 ** draw(widths)
    amplitudes = np.zeros(size, dtype=complex)
    terms = st.tuples(st.integers(0, size - 1), _SIZES, _PHASES)
    for index, magnitude, phase in draw_list(draw, terms, 1, _MAX_SPARSE_AMPLITUDES):
        amplitudes[index] = magnitude * _unit(phase)
    if draw(st.booleans()):  # On top of those, since the shrinker takes fewer choices to be simpler.
        for index in range(min(size, _MAX_DRAWN_AMPLITUDES)):
            amplitudes[index] += draw(st.integers(0, 100)) * _unit(draw(_PHASES))
        if (rest := size - _MAX_DRAWN_AMPLITUDES) > 0:
            random = np.random.default_rng(draw(st.integers(0, 2**24 - 1)))
            amplitudes[-rest:] += random.normal(scale=draw(st.integers(0, 50)), size=(rest, 2)) @ [1, 1j]
    if not amplitudes.any():
        amplitudes[0] = 1
    return DrawnStatevector(amplitudes / np.linalg.norm(amplitudes))


def _unit(phase: float) -> complex:
    quarters, rest = divmod(phase, pi / 2)
    return cmath.rect(1, phase) if rest else 1j ** int(quarters)  # So that -1 is not -1+1.2e-16j.
