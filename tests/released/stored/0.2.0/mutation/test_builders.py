from builders import bell, turned

from pytest_qomino import Distribution


def test_bell_runs():
    assert bell().num_qubits == 2


def test_bell_state(qomino_assert):
    qomino_assert(bell(), {"00": 0.5**0.5, "11": 0.5**0.5})


def test_turned_outcomes(qomino_assert):
    qomino_assert(turned(2 * 0.6435011087932844), Distribution({"0": 0.64, "1": 0.36}))
