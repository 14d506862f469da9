from itertools import product

import numpy as np
import pytest
from scipy import sparse

from isingcore import IsingModel, UsageError
from isingcore._spectrum import largest_eigenvalue

BITS = np.array(list(product((0, 1), repeat=5)))
RNG = np.random.default_rng(0)
QUBO = RNG.normal(size=(5, 5)) * (RNG.random((5, 5)) < 0.6)
ROWS, TARGETS = RNG.normal(size=(2, 5)), RNG.normal(size=2)
QUBO_VALUES = [x @ QUBO @ x + 3 for x in BITS]
CASES = {
    "dense": (IsingModel.from_qubo(QUBO, offset=3), QUBO_VALUES),
    "sparse": (IsingModel.from_qubo(sparse.coo_matrix(QUBO), offset=3), QUBO_VALUES),
    "low-rank": (
        IsingModel.from_least_squares(ROWS, TARGETS),
        [sum((ROWS @ x - TARGETS) ** 2) for x in BITS],
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_every_form_of_a_model_has_the_values_that_it_encodes(kind):
    model, expected = CASES[kind]
    couplings, spins = model.to_dense().couplings, 1 - 2 * BITS
    qubo, constant = model.to_qubo()
    assert model.kind == kind
    assert sparse.issparse(qubo) == (kind == "sparse")
    assert not sparse.tril(sparse.coo_array(qubo), k=-1).count_nonzero()
    assert model.energy(spins) == pytest.approx([-model.fields @ s - s @ couplings @ s / 2 for s in spins])
    assert model.energy(spins) + model.offset == pytest.approx(expected)
    assert [model.value(x) for x in BITS] == pytest.approx(expected)
    assert [x @ (qubo @ x) + constant for x in BITS] == pytest.approx(expected)
    assert IsingModel.from_qubo(qubo, offset=constant).value(BITS) == pytest.approx(expected)


@pytest.mark.parametrize("kind", CASES)
def test_qubit_i_of_the_pauli_operator_is_bit_i(kind):
    model, expected = CASES[kind]
    matrix = model.to_sparse_pauli_op().to_matrix()
    assert matrix.diagonal()[BITS @ 2 ** np.arange(5)] == pytest.approx(expected)
    assert np.array_equal(matrix, np.diag(matrix.diagonal()))


@pytest.mark.parametrize("size", [6, 250])
def test_largest_eigenvalue_is_the_most_positive_one(size):
    model = IsingModel.from_least_squares(np.random.default_rng(1).random((3, size)), [1, 0, 0])
    assert largest_eigenvalue(model) == pytest.approx(np.linalg.eigvalsh(model.couplings)[-1], rel=1e-3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: IsingModel([[0, 1], [0, 0]], [0, 0]), "symmetric"),
        (lambda: IsingModel(sparse.csr_array([[0, 1], [2, 0]]), [0, 0]), "symmetric"),
        (lambda: IsingModel(np.eye(2), [0, 0]), "zero diagonal"),
        (lambda: IsingModel(np.zeros((2, 2)), [0]), "1 fields"),
        (lambda: IsingModel(np.zeros((2, 3)), [0, 0]), "square"),
        (lambda: IsingModel(np.zeros((1, 1)), [np.nan]), "NaN"),
        (lambda: IsingModel.from_qubo([[1j]]), "real numbers"),
        (lambda: IsingModel.from_least_squares(ROWS, [1]), "one target for each"),
        (lambda: CASES["dense"][0].energy([0, 1, 0, 1, 1]), "only -1 and 1"),
        (lambda: CASES["dense"][0].value([0, 1]), "5 entries"),
        (lambda: IsingModel.from_least_squares(np.ones((1, 20_000)), [1]).to_qubo(), "limit is 12,000"),
        (lambda: IsingModel.from_least_squares(np.ones((1, 1100)), [1]).to_sparse_pauli_op(), "too many"),
    ],
)
def test_bad_models_are_refused(build, message):
    with pytest.raises(UsageError, match=message):
        build()


@pytest.mark.parametrize("kind", ["dense", "sparse", "low-rank"])
def test_local_fields_and_blocks_agree_with_the_whole_matrix(kind):
    rng = np.random.default_rng(0)
    model = IsingModel.from_least_squares(rng.random((2, 5)), [1.0, 0.5])
    whole, spins, some = model.couplings, np.array([1, -1, -1, 1, -1]), np.array([3, 0, 4])
    if kind != "low-rank":
        model = IsingModel(whole if kind == "dense" else sparse.csr_array(whole), model.fields)
    assert model.kind == kind
    assert model.couplings_among(some) == pytest.approx(whole[some][:, some])
    changes = model.energy(spins * (1 - 2 * np.eye(5))) - model.energy(spins)
    assert 2 * spins * model.local_fields(spins) == pytest.approx(changes)
