"""The stabilizer simulator with measurements, feed-forward and rotations, against density matrices."""

import functools
import itertools
import random

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit.classical import expr
from qiskit.quantum_info import random_statevector

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._exact.clifford.histories import Work
from pytest_qomino._exact.mixture import run, settled
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.steps import steps_of
from tests.twins.feed_forward import NUM_CLBITS, circuit_of, evolved, mean_of, random_ops


def agrees_with_density_matrices(seed):
    rng = random.Random(seed)
    width, others = rng.randint(1, 3), rng.choice((0, 0.15, 0.4))
    ops = random_ops(rng, width, rng.randint(5, 24), others=others)
    state, vector = Stabilizer(work=Work()), np.eye(2**width)[0]
    if others and rng.random() < 0.3:
        state.prepare(vector := random_statevector(2**width, seed).data, range(width))
    branches = settled(
        run(steps_of(lower(circuit_of(ops, width))), state, range(NUM_CLBITS)), range(NUM_CLBITS)
    )
    probe = random_statevector(2**width, seed + 1).data
    for value, density in evolved(ops, vector).items():
        states = [branch.state for branch in branches if branch.memory.clbits == value]
        for letters in itertools.product("IXYZ", repeat=width):
            paulis = {wire: letter for wire, letter in enumerate(letters) if letter != "I"}
            mean = sum(one.pauli_mean(paulis) for one in states)
            assert mean == pytest.approx(mean_of({0: density}, "".join(letters[::-1])), abs=1e-9)
        for one in states:
            one.project(probe, range(width))
        overlap = (probe.conj() @ density @ probe).real
        assert sum(one.weight() for one in states) == pytest.approx(overlap, abs=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_every_mean_is_that_of_the_density_matrices(seed):
    agrees_with_density_matrices(seed)


def by_lookup(circuit, bits):
    with circuit.switch(bits) as case:
        for value, gate in ((1, circuit.z), (2, circuit.x), (3, circuit.y)):
            with case(value):
                gate(2)


def by_logic(circuit, bits):
    z, x = (expr.lift(bit) for bit in bits)
    with circuit.if_test(expr.logic_or(expr.logic_and(x, z), expr.logic_and(x, expr.logic_not(z)))):
        circuit.sx(2)
        circuit.sx(2)
    with circuit.if_test(expr.equal(z, False)) as otherwise:
        circuit.id(2)
    with otherwise:
        circuit.rz(np.pi, 2)


def by_a_variable(circuit, bits):
    parity = circuit.get_var("parity")
    circuit.store(parity, bits[0])
    with circuit.if_test(parity):
        circuit.z(2)
    circuit.store(parity, functools.reduce(expr.bit_xor, [parity, *bits]))
    with circuit.if_test(parity):
        circuit.x(2)


@pytest.mark.parametrize("correct", [by_lookup, by_logic, by_a_variable])
def test_each_way_to_write_a_parity_keeps_one_branch(correct):
    circuit = QuantumCircuit(QuantumRegister(3), bits := ClassicalRegister(2))
    circuit.add_var("parity", False)
    circuit.ry(0.7, 0)
    for _ in range(12):
        circuit.reset([1, 2])
        circuit.h(1)
        circuit.cx([1, 0], [2, 1])
        circuit.h(0)
        circuit.measure([0, 1], bits)
        correct(circuit, bits)
        circuit.swap(0, 2)
    (branch,) = run(steps_of(lower(circuit)), Stabilizer(work=Work()))
    assert branch.state.pauli_mean({0: "X"}) == pytest.approx(np.sin(0.7))
    assert branch.state.pauli_mean({0: "Z"}) == pytest.approx(np.cos(0.7))
