"""Random narrow cases for `Evolves` and `Conserves`. A draw that is too near to tell gives None."""

import math
from random import Random
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SparsePauliOp, random_unitary

from pytest_qomino import Conserves, Evolves, UsageError, check
from tests.laws.circuits import GENERAL, random_circuit, slipped
from tests.twins import hamiltonians as dense
from tests.twins.hamiltonians import TIME


class Case(NamedTuple):
    """The arguments of a check, and whether dense matrices say that the circuit is right."""

    circuit: QuantumCircuit
    expected: object
    settings: dict
    is_right: bool

    def outcome(self):
        try:
            return check(self.circuit, self.expected, **self.settings).outcome
        except UsageError:
            return "refused"


def drawn(draw, seed):
    rng = Random(seed)
    while (case := draw(rng)) is None:
        pass
    return case


def _in_another_basis(circuit, operator, rng):
    """Put constant gates that are not Clifford around the circuit, and turn the operator with it."""
    turn = random_circuit(rng, circuit.num_qubits, [name for name in GENERAL if name != "own"], num_gates=2)
    matrix = Operator(turn)
    turned = SparsePauliOp.from_operator(matrix.adjoint() @ Operator(operator) @ matrix, atol=1e-13, rtol=0)
    return turn.compose(circuit).compose(turn.inverse()), turned


def _with_a_wrong_angle(circuit, rng, time):
    result = circuit.copy()
    index = rng.choice([index for index, one in enumerate(circuit.data) if one.params])
    instruction = result.data.pop(index)
    angle = instruction.params[0]
    angle = rng.choice((-angle, 1.1 * angle, angle + time**2, angle + time**3, angle + 0.3, angle))
    piece = QuantumCircuit(circuit.qubits)
    piece.append(instruction.operation.base_class(angle), instruction.qubits)
    result.data.insert(rng.choice((index, index, 0)), piece.data[0])
    return result


def _drawn_formula(rng, time, steps):
    hamiltonian = dense.random_sum(rng, rng.randint(2, 3), rng.randint(2, 3))
    order = rng.choice((1, 1, 2, 2, 2, 4))
    circuit = dense.formula(hamiltonian, time, order, reps=1 if order == 4 else rng.choice(steps))
    if rng.random() < 0.3:
        circuit = _with_a_wrong_angle(circuit, rng, time)
    elif rng.random() < 0.2:
        circuit = slipped(circuit, rng)
    if rng.random() < 0.2:
        circuit, hamiltonian = _in_another_basis(circuit, hamiltonian, rng)
    if rng.random() < 0.2:
        circuit = dense.in_basis(circuit, rng)
    return circuit, hamiltonian


def order_case(rng):
    circuit, hamiltonian = _drawn_formula(rng, TIME, (1, 2))
    reached = dense.dense_order(circuit, hamiltonian)
    if reached is None or not circuit.parameters:
        return None
    order = min(4, max(1, reached + rng.randint(0, 1)))
    return Case(circuit, Evolves(hamiltonian, TIME, order=order), {}, reached >= order)


def distance_case(rng):
    time = rng.choice((0.05, 0.3, 1.5))
    circuit, hamiltonian = _drawn_formula(rng, time, (1, 3))
    angle = dense.worst_angle(circuit, hamiltonian, time)
    allowed = min(1.4, max(1e-4, angle * rng.choice((0.1, 0.5, 0.95, 1.05, 2, 10))))
    if abs(angle - allowed) < 0.01 * allowed:
        return None
    return Case(
        circuit, Evolves(hamiltonian, time), {"min_fidelity": math.cos(allowed) ** 2}, angle < allowed
    )


def conservation_case(rng):
    width = rng.randint(2, 4)
    circuit = dense.random_hopping(rng, width, rng.randint(2, 6))
    ones = dense.number(width)
    parity, some = SparsePauliOp("Z" * width), dense.number(width, range(width - 1))
    observable = rng.choice((ones, ones, (ones @ ones).simplify(), parity, some, ones + 1e-4 * some))
    if rng.random() < 0.3:
        circuit = slipped(circuit, rng)
    elif rng.random() < 0.2:
        circuit.rx(rng.choice((1e-5, 3e-4, 3e-3, 1e-2)), rng.randrange(width))
    elif rng.random() < 0.1:
        circuit.unitary(random_unitary(4, seed=rng.randrange(1000)), rng.sample(range(width), 2))
    if rng.random() < 0.2:
        circuit, observable = _in_another_basis(circuit, observable, rng)
    if rng.random() < 0.2:
        circuit = dense.in_basis(circuit, rng)
    terms = observable.simplify(atol=1e-13, rtol=0).to_sparse_list()
    allowed = 2e-3 * min(abs(coefficient) for letters, _, coefficient in terms if letters)
    norm = dense.commutator_norm(Operator(circuit).data, observable)
    if abs(norm - allowed) < 0.01 * allowed + 1e-11:
        return None
    return Case(circuit, Conserves(observable), {}, norm < allowed)
