from qiskit import QuantumCircuit

from pytest_qomino import MostLikely

BELL = {"00": 0.5**0.5, "11": 0.5**0.5}


def test_right(qomino_assert):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    qomino_assert(circuit, BELL)


def test_wrong(qomino_assert):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    qomino_assert(circuit, BELL)


def test_counts(qomino_assert):
    qomino_assert({"01": 900, "11": 100}, MostLikely("11"))


def test_plain():
    raise ValueError("no circuit")
