from algorithms import trotter, xxz_chain
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino import Conserves, Evolves


def test_a_chain_of_100_spins_evolves_to_second_order(qomino_assert):
    time = Parameter("t")
    qomino_assert(trotter(100, time), Evolves(xxz_chain(100), time, order=2), backend="ideal")


def test_five_steps_are_enough(qomino_assert):
    qomino_assert(trotter(8, 0.5, steps=5), Evolves(xxz_chain(8), 0.5), min_fidelity=0.999, backend="ideal")


def test_the_magnetisation_is_conserved(qomino_assert):
    qomino_assert(trotter(3, 0.5), Conserves(SparsePauliOp(["IIZ", "IZI", "ZII"])))


def test_the_parity_is_conserved(qomino_assert):
    # This passes with the planted bug too: it flips the spins in pairs.
    qomino_assert(trotter(3, 0.5), Conserves("ZZZ"))
