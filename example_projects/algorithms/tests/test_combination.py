import numpy as np
import pytest
from algorithms import combine
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino import BlockEncoding, PostSelected


@pytest.mark.ideal  # Four doubly controlled terms are too deep for the device.
def test_the_block_is_the_sum(qomino_assert):
    terms = SparsePauliOp(["ZZ", "XI", "IX", "YY"], [1.0, 0.5, 0.5, 0.25])
    qomino_assert(combine(terms), BlockEncoding(terms, ancillas=[2, 3], alpha=2.25), atol=1e-10)


@pytest.mark.noisy(backend="fake_cairo")
def test_what_is_kept_and_how_often(qomino_assert):
    # (3 X + Z) / 4 takes |0> to (|0> + 3 |1>) / 4.
    circuit = combine(SparsePauliOp(["X", "Z"], [3, 1]))
    qomino_assert(circuit, PostSelected(np.array([1, 3]) / 10**0.5, given={1: "0"}, probability=10 / 16))


def test_equal_weights(qomino_assert):
    # This passes with the planted bug too: equal weights have equal roots.
    qomino_assert(combine(SparsePauliOp(["X", "Z"])), PostSelected("+", given={1: "0"}, probability=0.5))
