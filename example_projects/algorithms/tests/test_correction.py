import numpy as np
import pytest
from algorithms import correct, encode

from pytest_qomino import Equivalent

ENCODING = np.eye(8)[:, [0b000, 0b111]]  # An isometry: its columns are what |0> and |1> should become.


@pytest.mark.parametrize("qubit", [0, 1, 2])
def test_a_round_undoes_any_turn_about_x(qomino_assert, qubit):
    circuit = encode()
    circuit.rx(2.0, qubit)  # The measurement makes a whole flip of it, or none.
    circuit.compose(correct(), inplace=True)
    qomino_assert(circuit, Equivalent(ENCODING), qubits=[0, 1, 2])


def test_a_round_leaves_a_sound_state_alone(qomino_assert):
    # This passes with the planted bug too: no correction is made.
    qomino_assert(encode().compose(correct()), Equivalent(ENCODING), qubits=[0, 1, 2])
