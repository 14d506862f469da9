"""Sums of Pauli strings, as dictionaries from integers to real coefficients.

Wire w has the bits 2w (X) and 2w + 1 (Z), and Y has both. So a product is an exclusive or and a sign. A gate
changes a few terms of a short sum, thousands of times over, and Qiskit's classes would copy the whole sum.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino._core.limits import MAX_QUBITS
from pytest_qomino._exact.clifford.notation import LETTERS, letters_of

Pauli = int
PauliSum = dict[Pauli, float]

IDENTITY: Pauli = 0
NOISE = 1e-14
"""A coefficient that is this small beside the largest is what rounding leaves of 0."""

_X_BITS = int("01" * 2 * MAX_QUBITS, 2)


def pauli_on(letters: Iterable[str], wires: Iterable[int]) -> Pauli:
    """Return the string with these letters on these wires."""
    return sum(LETTERS.index(letter) << 2 * wire for letter, wire in zip(letters, wires, strict=True))


def bits_on(wires: Iterable[int]) -> int:
    """Return the mask of both bits of each wire."""
    return sum(3 << 2 * wire for wire in set(wires))


def wires_of(paulis: Iterable[Pauli]) -> list[int]:
    """Return the wires on which any of the strings has a letter."""
    union = 0
    for pauli in paulis:
        union |= pauli
    return list(letters_of(union))


def moved(terms: PauliSum, wires: Sequence[int] | Mapping[int, int]) -> PauliSum:
    """Return the sum with wire i replaced by `wires[i]`."""
    if all(wires[wire] == wire for wire in wires_of(terms)):
        return dict(terms)
    result = {}
    for pauli, coefficient in terms.items():
        letters = letters_of(pauli)
        result[pauli_on(letters.values(), [wires[wire] for wire in letters])] = coefficient
    return result


def narrowed(terms: PauliSum) -> tuple[PauliSum, list[int]]:
    """Return the sum on the wires 0, 1 and so on, with none idle; and which wires those were."""
    wires = wires_of(terms)
    return moved(terms, {wire: index for index, wire in enumerate(wires)}), wires


def sum_of(operator: SparsePauliOp) -> PauliSum:
    """Return the terms of a simplified, Hermitian operator, but for the identity."""
    terms = operator.to_sparse_list()
    return {
        pauli_on(letters, wires): float(value.real)
        for letters, wires, value in terms
        if letters and value.real
    }


def operator_of(terms: PauliSum, num_qubits: int) -> SparsePauliOp:
    """Return the sum as Qiskit's operator."""
    sparse = []
    for pauli, coefficient in terms.items():
        letters = letters_of(pauli)
        sparse.append(("".join(letters.values()), list(letters), coefficient))
    return SparsePauliOp.from_sparse_list(sparse, num_qubits)


def exponential(terms: PauliSum, num_qubits: int) -> np.ndarray:
    """Return the matrix of exp(-i times the sum)."""
    matrix = operator_of(terms, num_qubits).to_matrix(force_serial=True)  # Threads take longer to wake.
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.exp(-1j * values) @ vectors.conj().T)


def scaled(terms: PauliSum, factor: float) -> PauliSum:
    """Return `factor` times the sum."""
    return {pauli: factor * coefficient for pauli, coefficient in terms.items()}


def difference(first: PauliSum, second: PauliSum) -> PauliSum:
    """Return `first` less `second`."""
    result = dict(first)
    for pauli, coefficient in second.items():
        result[pauli] = result.get(pauli, 0.0) - coefficient
    return result


def one_norm(coefficients: Iterable[complex]) -> float:
    """Return the sum of the sizes of an operator's coefficients. Its norm is no larger."""
    return math.fsum(map(abs, coefficients))


def two_norm(coefficients: Iterable[complex]) -> float:
    """Return the root of the sum of their squares. Its norm is no smaller, and no unitary changes this."""
    return math.hypot(*map(abs, coefficients))


def smallest_coefficient(terms: PauliSum) -> float:
    """Return the size of the smallest coefficient that is more than `NOISE`."""
    sizes = [abs(coefficient) for coefficient in terms.values()]
    noise = NOISE * max(sizes)
    return min(size for size in sizes if size > noise)


def anticommuting(pauli: Pauli, others: Iterable[Pauli]) -> list[Pauli]:
    """Return those of `others` that do not commute with `pauli`."""
    crossed = (pauli & _X_BITS) << 1 | (pauli >> 1 & _X_BITS)
    return [other for other in others if (other & crossed).bit_count() & 1]


def products(pauli: Pauli, others: Iterable[Pauli]) -> Iterator[tuple[Pauli, Pauli, int]]:
    """With P for `pauli`, yield (Q, R, sign) for each Q that anticommutes with it, where -iPQ = sign R."""
    z_bits = pauli >> 1 & _X_BITS
    num_ys = (pauli & z_bits).bit_count()
    for other in anticommuting(pauli, others):
        product = pauli ^ other
        # A string is i^(its Ys) X^x Z^z, and each Z of P that passes an X of Q gives a minus.
        power_of_i = (
            num_ys
            + (other & other >> 1 & _X_BITS).bit_count()
            - (product & product >> 1 & _X_BITS).bit_count()
            + 2 * (z_bits & other).bit_count()
        )
        yield other, product, 1 if power_of_i % 4 == 1 else -1


def commutator(first: PauliSum, second: PauliSum) -> PauliSum:
    """Return -i[`first`, `second`]: how fast `second` changes under exp(-i `first` t)."""
    result: PauliSum = defaultdict(float)
    for pauli, coefficient in first.items():
        for other, product, sign in products(pauli, second):
            result[product] += 2 * sign * coefficient * second[other]
    return dict(result)


def rotate(terms: PauliSum, pauli: Pauli, angle: float) -> PauliSum:
    """Change the sum O into R O R†, where R is exp(-i `angle` `pauli`). Return the terms that changed."""
    cosine, sine = math.cos(2 * angle), math.sin(2 * angle)
    changed: PauliSum = defaultdict(float)
    for other, product, sign in products(pauli, terms):
        coefficient = terms[other]
        changed[other] += cosine * coefficient
        changed[product] += sign * sine * coefficient
    terms.update(changed)
    return changed


def all_commute(paulis: Iterable[Pauli]) -> bool:
    """Tell whether every two of the strings commute."""
    listed = list(paulis)
    return not any(anticommuting(pauli, listed[:index]) for index, pauli in enumerate(listed))


def flips(pauli: Pauli, zeros: int) -> bool:
    """Tell whether the string has X or Y on a wire of the mask `zeros`."""
    return bool(pauli & zeros & _X_BITS)


def on_zeros(terms: PauliSum, zeros: int) -> dict[Pauli, complex]:
    """Return what the sum does to inputs with 0 on the wires of the mask `zeros`. There Z is 1, and Y is iX.

    The strings that are left stay orthogonal on those inputs, so both norms keep their meaning.
    """
    result: dict[Pauli, complex] = defaultdict(complex)
    for pauli, coefficient in terms.items():
        num_ys = (pauli & pauli >> 1 & zeros & _X_BITS).bit_count()
        result[without_z(pauli, zeros)] += coefficient * 1j ** (num_ys % 4)
    return dict(result)


def without_z(pauli: Pauli, zeros: int) -> Pauli:
    """Return the string that `on_zeros` makes of `pauli`."""
    return pauli & ~(zeros & _X_BITS << 1)
