"""Observables."""

from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino.strategies._arguments import Width, whole_number, widths
from pytest_qomino.strategies._drawing import draw_list

MAX_TERMS = 50
_MAX_LETTERS = 1000  # In all terms together, to stay inside Hypothesis's limit on an example.
# Qiskit prints eight decimals, so sixteenths print exactly. They are in the order in which they shrink.
_COEFFICIENTS = st.sampled_from(
    sorted(
        (sixteenths / 16 for sixteenths in range(-32, 33) if sixteenths),
        key=lambda value: (value.as_integer_ratio()[1], abs(value), value < 0),
    )
)


def pauli_observables(num_qubits: Width, *, max_terms: int = 4) -> st.SearchStrategy[SparsePauliOp]:
    """Generate sums of distinct Pauli strings, none of them the identity. They shrink towards Z on qubit 0.

    The coefficients are real: multiples of 1/16 from -2 to 2, without 0.

    Examples:
        >>> from hypothesis import given, settings
        >>> from pytest_qomino.strategies import pauli_observables
        >>> @settings(max_examples=5, deadline=None)
        ... @given(pauli_observables(2))
        ... def test(observable):
        ...     assert observable.equiv(observable.adjoint())
        >>> test()
    """
    return _pauli_observables(widths(num_qubits), whole_number("max_terms", max_terms, 1, MAX_TERMS))


@st.composite
def _pauli_observables(draw: st.DrawFn, widths: st.SearchStrategy[int], max_terms: int) -> SparsePauliOp:
    width = draw(widths)
    terms = st.tuples(_labels(width), _COEFFICIENTS)
    drawn = draw_list(draw, terms, 1, min(max_terms, _MAX_LETTERS // width))
    return SparsePauliOp.from_list(list(dict(drawn).items()))


@st.composite
def _labels(draw: st.DrawFn, width: int) -> str:
    label = "".join("IZXY"[draw(st.integers(0, 3))] for _ in range(width))
    return label if label.strip("I") else label[:-1] + "Z"
