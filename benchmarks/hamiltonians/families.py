"""Circuits as people write them, gate by gate. Each is on `n` qubits, with the time or angle `t`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit.library import XXPlusYYGate
from qiskit.quantum_info import SparsePauliOp

from tests.twins.hamiltonians import number

STEPS = 4


def ising(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for i in range(n):
            qc.rx(0.7 * dt, i)
        for i in range(n - 1):
            qc.cx(i, i + 1)
            qc.rz(2 * dt, i + 1)
            qc.cx(i, i + 1)
        for i in range(n):
            qc.rx(0.7 * dt, i)


def xy_by_hand(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for i in range(n - 1):
            qc.h(i)
            qc.h(i + 1)
            qc.rzz(2 * dt, i, i + 1)
            qc.h(i)
            qc.h(i + 1)
            qc.rx(math.pi / 2, [i, i + 1])
            qc.cx(i, i + 1)
            qc.rz(2 * dt, i + 1)
            qc.cx(i, i + 1)
            qc.rx(-math.pi / 2, [i, i + 1])
        for i in range(n):
            qc.rz(0.6 * dt, i)


def hubbard(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for i in range(n - 2):
            qc.cz(i + 1, i + 2)
            qc.rxx(-dt, i, i + 2)
            qc.ryy(-dt, i, i + 2)
            qc.cz(i + 1, i + 2)
        for i in range(0, n - 1, 2):
            qc.cp(-4 * dt, i, i + 1)


def xxz(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for first, share in ((0, 0.5), (1, 1), (0, 0.5)):
            for i in range(first, n - 1, 2):
                qc.rxx(2 * share * dt, i, i + 1)
                qc.ryy(2 * share * dt, i, i + 1)
                qc.rzz(share * dt, i, i + 1)


def cluster(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for i in range(1, n - 1):
            qc.h(i)
            qc.cx(i - 1, i)
            qc.cx(i + 1, i)
            qc.rz(2 * dt, i)
            qc.cx(i + 1, i)
            qc.cx(i - 1, i)
            qc.h(i)
        for i in range(n - 1):
            qc.ryy(0.8 * dt, i, i + 1)


def twisted(qc, n, t):
    dt = t / STEPS
    for _ in range(STEPS):
        for i in range(n - 1):
            qc.sdg(i + 1)
            qc.rxx(2 * dt, i, i + 1)
            qc.ryy(2 * dt, i, i + 1)
            qc.s(i + 1)
        for i in range(n):
            qc.p(-dt, i)
            qc.ry(0.4 * dt, i)


def givens(qc, n, t):
    for layer in range(STEPS):
        for i in range(layer % 2, n - 1, 2):
            qc.cx(i, i + 1)
            qc.cry(t + math.sin(i + layer), i + 1, i)
            qc.cx(i, i + 1)
            qc.cp(t * math.cos(i), i, i + 1)


def jastrow(qc, n, t):
    for layer in range(n // 2):
        for i in range(layer % 2, n - 1, 2):
            qc.append(XXPlusYYGate(t + math.sin(i + layer)), [i, i + 1])
    for i in range(n - 1):
        qc.cp(t * math.cos(i), i, i + 1)
    for i in range(n):
        qc.rz(t + 0.1 * i, i)
    for layer in range(n // 2):
        for i in range(layer % 2, n - 1, 2):
            qc.rxx(math.cos(i * layer), i, i + 1)
            qc.ryy(math.cos(i * layer), i, i + 1)


def xy_mixer(qc, n, t):
    for layer in range(3):
        for i in range(n):
            qc.cx(i, (i + 3) % n)
            qc.rz(t * math.cos(i + layer), (i + 3) % n)
            qc.cx(i, (i + 3) % n)
        for i in [*range(0, n - 1, 2), *range(1, n - 1, 2)]:
            qc.rxx(t / (1 + layer), i, i + 1)
            qc.ryy(t / (1 + layer), i, i + 1)


def exchanges(qc, n, t):
    for layer in range(STEPS):
        for i in range(layer % 2, n - 1, 2):
            qc.cx(i + 1, i)
            qc.ry(-t - 0.1 * i, i + 1)
            qc.cx(i, i + 1)
            qc.ry(t + 0.1 * i, i + 1)
            qc.cx(i + 1, i)
            qc.cz(i, i + 1)
            qc.swap(i, i + 1)


def _chain(*terms: tuple[str, float], stride: int = 1) -> Callable[[int], SparsePauliOp]:
    """Return the sum of each pattern of letters, with its coefficient, at every `stride`th site."""

    def on(n: int) -> SparsePauliOp:
        sparse = [
            (letters, range(i, i + len(letters)), coefficient)
            for letters, coefficient in terms
            for i in range(0, n - len(letters) + 1, stride)
        ]
        return SparsePauliOp.from_sparse_list(sparse, n)

    return on


def _hubbard(n: int) -> SparsePauliOp:
    return _chain(("XZX", -0.5), ("YZY", -0.5))(n) + _chain(("ZZ", 1), ("ZI", -1), ("IZ", -1), stride=2)(n)


class Family(NamedTuple):
    """With an `order` or a `min_fidelity` it should evolve by `operator`, and else conserve it."""

    build: Callable[[QuantumCircuit, int, object], None]
    operator: Callable[[int], SparsePauliOp]
    width: int
    order: int | None = None
    min_fidelity: float | None = None
    time: float = 0.8
    is_held_out: bool = False


_ISING = _chain(("ZZ", 1), ("X", 0.7))
FAMILIES = {
    "ising": Family(ising, _ISING, 100, order=2),
    "xy by hand": Family(xy_by_hand, _chain(("XX", 1), ("YY", 1), ("Z", 0.3)), 100, order=1),
    "hubbard": Family(hubbard, _hubbard, 64, order=1),
    "xxz": Family(xxz, _chain(("XX", 1), ("YY", 1), ("ZZ", 0.5)), 100, order=2),
    "ising at one time": Family(ising, _ISING, 50, min_fidelity=0.99, time=0.2),
    "givens": Family(givens, number, 52),
    "jastrow": Family(jastrow, number, 52),
    "xxz magnetisation": Family(xxz, number, 100),
    "cluster": Family(cluster, _chain(("ZXZ", 1), ("YY", 0.4)), 100, order=1, is_held_out=True),
    "twisted": Family(
        twisted, _chain(("XY", 1), ("YX", -1), ("Z", -0.5), ("Y", 0.2)), 100, order=1, is_held_out=True
    ),
    "xy mixer": Family(xy_mixer, number, 52, is_held_out=True),
    "exchanges": Family(exchanges, number, 52, is_held_out=True),
}
