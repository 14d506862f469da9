"""Read an observable or a Hamiltonian, in any form that a user may give."""

import itertools
import math
from collections.abc import Mapping

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator, SparseObservable, SparsePauliOp

from pytest_qomino._core.arguments import ObservableLike
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.limits import MAX_PAULI_TERMS
from pytest_qomino._hamiltonians.sums import NOISE

_LETTERS = np.array(list("IXZY"))
_MAX_COEFFICIENT = 1e100  # Sums and squares must stay finite.


def read_observable(given: ObservableLike, kind: str, noun: str = "observable") -> SparsePauliOp:
    """Return a simplified, Hermitian sum. Messages say that the `kind` of expectation got this `noun`."""
    if isinstance(given, SparseObservable):  # Each projector doubles its term.
        _refuse_many_terms(
            sum(2 ** sum(c not in "XYZ" for c in term[0]) for term in given.to_sparse_list()), noun
        )
    try:
        if isinstance(given, SparseObservable):
            observable = SparsePauliOp.from_sparse_observable(given)
        elif isinstance(given, Mapping):
            observable = SparsePauliOp.from_list(given.items())
        elif (
            isinstance(given, Operator)
            or np.asarray(given if isinstance(given, (list, np.ndarray)) else "").dtype.kind in "ifc"
        ):
            # Qiskit drops entries that are tiny or NaN, so it gets the matrix scaled, and the NaN is kept.
            matrix = Operator(given)  # type: ignore[arg-type]
            size = float(np.abs(matrix.data).max())
            scaled = matrix / size if 0 < size < math.inf else Operator(np.eye(2))
            observable = SparsePauliOp.from_operator(scaled, atol=1e-14, rtol=0)
            observable.coeffs *= size if math.isfinite(size) else math.nan
        elif isinstance(given, list) and given and isinstance(given[0], tuple):
            observable = SparsePauliOp.from_list(given)
        else:
            observable = SparsePauliOp(given)  # type: ignore[arg-type]
        coefficients = np.array(observable.coeffs, dtype=complex)
    except (QiskitError, TypeError, ValueError):
        raise UsageError(
            f"{kind} got the {noun} {shown(given)}. Give a label in the letters I X Y Z, a dict of "
            "labels and numbers, a Pauli, a SparsePauliOp without parameters, or a Hermitian matrix."
        ) from None
    if not (np.abs(coefficients) < _MAX_COEFFICIENT).all():
        raise UsageError(
            f"The {noun} has a coefficient that is NaN, infinite or past {_MAX_COEFFICIENT:g}. Give"
            " finite ones, in larger units."
        )
    # A large offset is no reason to drop a small term.
    is_offset = ~(observable.paulis.x | observable.paulis.z).any(axis=1)
    observable = observable.simplify(atol=NOISE * np.abs(coefficients[~is_offset]).max(initial=0), rtol=0)
    if np.abs(observable.coeffs.imag).max() > 1e-9 * np.abs(observable.coeffs).max():
        raise UsageError(
            f"The {noun} {shown(given)} is not Hermitian. Give its Pauli terms real coefficients."
        )
    _refuse_many_terms(len(observable), noun)
    return observable


def letters_by_place(observable: SparsePauliOp) -> list[dict[int, str]]:
    """Return the letters of each term, but for I. Qiskit's `to_sparse_list` makes a label of each first."""
    codes = observable.paulis.x + 2 * observable.paulis.z
    terms, places = codes.nonzero()
    pairs = zip(places.tolist(), _LETTERS[codes[terms, places]].tolist(), strict=True)
    return [dict(itertools.islice(pairs, size)) for size in np.bincount(terms, minlength=len(codes)).tolist()]


def _refuse_many_terms(count: int, noun: str) -> None:
    if count > MAX_PAULI_TERMS:
        raise LimitError(
            f"The {noun} has {count:,} Pauli terms; the limit is {MAX_PAULI_TERMS:,}. Check its parts"
            " one by one. For a projector, expect its state or a Distribution instead."
        )
