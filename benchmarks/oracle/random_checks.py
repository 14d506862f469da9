"""Random circuits with a true expectation of each kind, and copies that are wrong by a given distance."""

import itertools
import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector
from scipy.optimize import brentq

from pytest_qomino import Distribution, Expectation, MostLikely, TruthTable, Unitary


class Truth(NamedTuple):
    """An expectation, and how far any circuit lies from it without noise. A correct one lies at 0 or less."""

    expected: Any
    distance: Callable[[QuantumCircuit], float]


def _state(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    target = Statevector(circuit)
    return Truth(circuit, lambda other: 1 - abs(target.inner(Statevector(other))) ** 2)


def _state_by_trace(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    infidelity = _state(circuit, draw).distance
    return Truth(circuit, lambda other: math.sqrt(max(0.0, infidelity(other))))


def _unitary(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    undo = Operator(circuit).adjoint().data

    def worst_infidelity(other: QuantumCircuit) -> float:
        phases = np.linalg.eigvals(undo @ Operator(other).data)
        return math.sin(min(math.pi, np.ptp(np.angle(phases / phases[0]))) / 2) ** 2

    return Truth(Unitary(circuit), worst_infidelity)


def _truth_table(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    width = circuit.num_qubits
    outputs = sorted(draw.sample(range(width), draw.randint(1, width)))

    def chances(other: QuantumCircuit) -> list[np.ndarray]:
        return [Statevector.from_int(row, 2**width).evolve(other).probabilities(outputs) for row in range(4)]

    table = {row: int(own.argmax()) for row, own in enumerate(chances(circuit))}
    return Truth(
        TruthTable(table, inputs=[0, 1], outputs=outputs),
        lambda other: 1 - min(own[table[row]] for row, own in enumerate(chances(other))),
    )


def _distribution(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    chances = Statevector(circuit).probabilities()
    expected = Distribution({outcome: chance for outcome, chance in enumerate(chances) if chance > 1e-12})
    return Truth(expected, lambda other: np.abs(Statevector(other).probabilities() - chances).sum() / 2)


def _most_likely(circuit: QuantumCircuit, draw: random.Random) -> Truth | None:
    top = int(Statevector(circuit).probabilities().argmax())

    def rivals_lead(other: QuantumCircuit) -> float:
        chances = Statevector(other).probabilities()
        return np.delete(chances, top).max() - chances[top]

    return Truth(MostLikely(top), rivals_lead) if rivals_lead(circuit) <= -0.2 else None


def _expectation(circuit: QuantumCircuit, draw: random.Random) -> Truth:
    """Most Pauli strings have a mean near 0, which noise cannot move. So half of these have a large one."""
    state, labels = Statevector(circuit), set()
    for _ in range(draw.randint(1, 4)):
        tried = ["".join(draw.choices("IXYZ", k=circuit.num_qubits)) for _ in range(draw.choice([1, 30]))]
        sizes = {
            label: abs(state.expectation_value(SparsePauliOp(label))) for label in tried if label.strip("I")
        }
        labels.add(max(sizes, key=sizes.get, default="Z" * circuit.num_qubits))
    observable = SparsePauliOp(sorted(labels), [draw.choice([-1, 1]) * draw.uniform(0.3, 1) for _ in labels])
    value, scale = state.expectation_value(observable).real, np.abs(observable.coeffs).sum()
    return Truth(
        Expectation(observable, value),
        lambda other: abs(Statevector(other).expectation_value(observable).real - value) / scale,
    )


KINDS: dict[str, Callable[[QuantumCircuit, random.Random], Truth | None]] = {
    "state": _state,
    "Unitary": _unitary,
    "TruthTable": _truth_table,
    "Distribution": _distribution,
    "MostLikely": _most_likely,
    "Expectation": _expectation,
    "state, by trace distance": _state_by_trace,
}


def _circuit(kind: str, draw: random.Random) -> QuantumCircuit:
    """Return a reversible, a Clifford or a general circuit. One in six is deep."""
    width = 2 if kind == "Unitary" else draw.randint(2, 4 if kind == "TruthTable" else 5)
    family = "reversible" if kind == "TruthTable" else draw.choice(["Clifford", "general", "general"])
    circuit = QuantumCircuit(width)
    for _ in range(draw.randint(1, 6) * draw.choice([1, 1, 1, 1, 1, 8])):
        for qubit in (pair := draw.sample(range(width), 2)):
            if family == "general":
                getattr(circuit, draw.choice(["rx", "ry", "ry", "rz"]))(draw.uniform(-3, 3), qubit)
            else:
                getattr(circuit, draw.choice(["x", "id"] if family == "reversible" else "hhsx"))(qubit)
        if family == "reversible" and width > 2 and draw.random() < 0.15:
            circuit.ccx(*draw.sample(range(width), 3))
        else:
            circuit.cx(*pair)
    return circuit


def random_check(kind: str, distance: float, seed: str) -> tuple[QuantumCircuit, Any]:
    """Return a circuit and an expectation. Unless `distance` is 0, a stray rotation puts it so far off."""
    draw = random.Random(seed)
    while True:
        circuit = _circuit(kind, draw)
        if (truth := KINDS[kind](circuit, draw)) is None:
            continue
        if (wrong := _with_fault(circuit, truth, distance, draw) if distance else circuit) is not None:
            return wrong, truth.expected


def _with_fault(
    circuit: QuantumCircuit, truth: Truth, distance: float, draw: random.Random
) -> QuantumCircuit | None:
    name, position = draw.choice(["rx", "ry", "rz", "cry", "rzz"]), draw.randint(0, len(circuit.data))
    qubits, sign = draw.sample(range(circuit.num_qubits), len(name) - 1), draw.choice([-1, 1])

    def faulty(angle: float) -> QuantumCircuit:
        wrong = circuit.copy()
        getattr(wrong, name)(sign * angle, *qubits)
        wrong.data.insert(position, wrong.data.pop())
        return wrong

    for low, high in itertools.pairwise(np.linspace(0, math.pi, 5)):
        if truth.distance(faulty(high)) > distance:
            return faulty(
                brentq(lambda angle: truth.distance(faulty(angle)) - distance, low, high, xtol=1e-3)
            )
    return None
