from algorithms import qaoa_layer
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from pytest_qomino import Equivalent, Resources


def test_the_layer_is_right_for_all_parameters(qomino_assert):
    reference = QuantumCircuit(3)
    reference.rzz(2 * Parameter("gamma"), [0, 1], [1, 2])
    reference.rx(2 * Parameter("beta"), range(3))
    qomino_assert(qaoa_layer(3), Equivalent(reference))


def test_zero_angles_do_nothing(qomino_assert):
    # This passes with the planted bug too: half of 0 is 0.
    qomino_assert(qaoa_layer(3), "+01", initial="+01", parameters={"gamma": 0, "beta": 0})


def test_each_link_costs_two_cx(qomino_assert):
    qomino_assert(qaoa_layer(5), Resources(max_gates={"cx": 8}, basis_gates=["u", "cx"]))
