"""The checks of each algorithm. What they expect is worked out from its mathematics, never from its gates.

A suite takes the algorithm's module, and yields for each check a function that makes its arguments.
"""

import functools
import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, random_statevector
from scipy.linalg import expm

from pytest_qomino import Distribution, MostLikely, TruthTable, Unitary


def _case(build, *arguments, expected, **settings):
    return lambda: (build(*arguments), expected, settings)


def _pauli_sum(n, terms):
    return SparsePauliOp.from_sparse_list(terms, n).to_matrix()


def _permutation(size, image):
    matrix = np.zeros((size, size))
    matrix[[image(x) for x in range(size)], range(size)] = 1
    return matrix


def fourier(module):
    for n in (2, 3, 4):
        yield _case(module.qft, n, expected=Unitary(np.fft.ifft(np.eye(2**n), norm="ortho")))
    yield _case(module.qft, 5, expected=np.fft.ifft(np.eye(32)[11], norm="ortho"), initial=11)


def phase_estimation(module):
    for value, n in ((1, 2), (3, 3), (6, 3), (11, 4)):
        yield _case(module.estimate, value / 2**n, n, expected=Distribution({value: 1}))
    chances = np.abs(np.fft.fft(np.exp(2j * math.pi * 0.3 * np.arange(8))) / 8) ** 2
    yield _case(module.estimate, 0.3, 3, expected=Distribution(dict(enumerate(chances))))


def grover(module):
    yield _case(module.oracle, 4, 3, expected=Unitary(np.diag([1, 1, 1, 1, -1, 1, 1, 1])))
    yield _case(module.search, 1, 2, expected="01")
    yield _case(module.search, 6, 4, expected=MostLikely(6))
    hit = math.sin(5 * math.asin(8**-0.5)) ** 2
    chances = dict.fromkeys(range(8), (1 - hit) / 7) | {5: hit}
    yield _case(module.search, 5, 3, expected=Distribution(chances))


def ripple_adder(module):
    for n in (1, 2, 3):
        table = {x: x % 2**n + (x % 2**n + (x >> n) << n) for x in range(4**n)}
        yield _case(module.adder, n, expected=TruthTable(table, inputs=range(2 * n)))


def w_state(module):
    for n in (2, 3, 5):
        yield _case(module.w_state, n, expected={format(1 << i, f"0{n}b"): n**-0.5 for i in range(n)})


def trotter(module):
    for n, coupling, field, time, steps in (
        (2, 1.0, 0.7, 0.5, 1),
        (3, 0.8, 1.3, 0.9, 2),
        (5, 1.1, 0.6, 1.2, 3),
    ):
        bonds = _pauli_sum(n, [("ZZ", [i, i + 1], coupling) for i in range(n - 1)])
        half = expm(-0.5j * time / steps * _pauli_sum(n, [("X", [i], field) for i in range(n)]))
        matrix = np.linalg.matrix_power(half @ expm(-1j * time / steps * bonds) @ half, steps)
        yield _case(
            module.ising, n, coupling, field, time, steps, expected=Unitary(matrix) if n < 5 else matrix[:, 0]
        )


def teleportation(module):
    for hops, state in ((1, [0, 1]), (1, random_statevector(2, 1).data), (2, random_statevector(2, 2).data)):
        initial = np.kron(np.eye(4**hops)[0], state)
        yield _case(module.teleport, hops, expected=np.array(state), initial=initial, qubits=[2 * hops])


def bernstein_vazirani(module):
    for secret, n in ((1, 2), (6, 3), (11, 4), (21, 5)):
        yield _case(module.find, secret, n, expected=Distribution({secret: 1}))


def draper_adder(module):
    def image(n, x):
        return x % 2**n + ((x + (x >> n)) % 2**n << n)

    yield _case(module.adder, 1, expected=TruthTable(functools.partial(image, 1)))
    yield _case(module.adder, 2, expected=Unitary(_permutation(16, functools.partial(image, 2))))
    yield _case(module.adder, 3, expected=TruthTable(functools.partial(image, 3)))


def qaoa(module):
    triangle = [(0, 1, 1.0), (1, 2, 0.5), (0, 2, 1.5)]
    house = [*triangle, (2, 3, 0.7), (3, 4, 1.2), (1, 4, 0.9)]
    for n, edges, angles in (
        (3, triangle, [(0.4, 0.3)]),
        (3, triangle, [(0.2, 0.6), (0.5, 0.25)]),
        (5, house, [(0.3, 0.55), (0.45, 0.2)]),
    ):
        cost = _pauli_sum(n, [("ZZ", [a, b], weight) for a, b, weight in edges])
        mixer, state = _pauli_sum(n, [("X", [i], 1) for i in range(n)]), np.full(2**n, 2 ** (-n / 2))
        for gamma, beta in angles:
            state = expm(-1j * beta * mixer) @ expm(-1j * gamma * cost) @ state
        values = dict(zip(("gamma", "beta"), zip(*angles, strict=True), strict=True))
        yield _case(_bound, module.ansatz, values, n, edges, len(angles), expected=state)


def _bound(build, values, *arguments):
    circuit = build(*arguments)
    return circuit.assign_parameters({p: values[p.vector.name][p.index] for p in circuit.parameters})


def repetition_code(module):
    state = random_statevector(2, 3).data
    for flipped in ([], [0], [1], [2]):
        error = QuantumCircuit(3)
        for qubit in flipped:
            error.x(qubit)
        initial, expected = np.kron(np.eye(16)[0], state), np.kron(np.eye(4)[0], state)
        yield _case(module.protect, error, expected=expected, initial=initial, qubits=range(3))


def quantum_walk(module):
    yield _case(module.increment, 3, expected=TruthTable(lambda x: (x + 1) % 8))
    for n, steps in ((2, 1), (3, 3), (4, 4)):
        state = np.zeros((2, 2**n))
        state[0, 0] = 1
        for _ in range(steps):
            left, right = np.array([[1, 1], [1, -1]]) @ state / 2**0.5
            state = np.array([np.roll(left, -1), np.roll(right, 1)])
        chances = dict(enumerate((state**2).sum(axis=0)))
        yield _case(module.walk, n, steps, expected=Distribution(chances), qubits=range(n))


TUNED_ON = (
    fourier,
    phase_estimation,
    grover,
    ripple_adder,
    w_state,
    trotter,
    teleportation,
    bernstein_vazirani,
)
HELD_OUT = (draper_adder, qaoa, repetition_code, quantum_walk)
SUITES = {suite.__name__: suite for suite in (*TUNED_ON, *HELD_OUT)}
