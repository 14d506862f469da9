"""What each family should do, written from its definition and not from its circuit."""

import itertools
from typing import NamedTuple

from benchmarks.codes.families import ROWS, STEANE
from pytest_qomino import Detectors, Flows, Stabilizers


class Specification(NamedTuple):
    """The function's arguments, and what its circuit should meet. `is_held_out` of all tuning."""

    arguments: tuple
    expected: Detectors | Flows | Stabilizers
    is_held_out: bool = False


def product(letter, qubits):
    return "*".join(f"{letter}{qubit}" for qubit in qubits)


def repetition_detectors(d, rounds, *, is_one):
    last, detectors = rounds * (d - 1), [[k] for k in range(d - 1)]
    detectors += [[k - (d - 1), k] for k in range(d - 1, last)]
    detectors += [[last - (d - 1) + k, last + k, last + k + 1] for k in range(d - 1)]
    return Detectors(detectors, observables=[Detectors.odd([last]) if is_one else [last]], distance=d)


def surface(d, rounds):
    checks = []
    for x, y in itertools.product(range(0, 2 * d + 1, 2), repeat=2):
        is_x = (x + y) // 2 % 2 == 0
        if not (x in (0, 2 * d) if is_x else y in (0, 2 * d)):
            checks.append((x, y, is_x))
    last = rounds * len(checks)
    detectors = [[k] for k, (_, _, is_x) in enumerate(checks) if not is_x]
    detectors += [[k - len(checks), k] for k in range(len(checks), last)]
    for k, (x, y, is_x) in enumerate(checks):
        near = [(x + dx, y + dy) for dx, dy in ROWS if 0 < x + dx < 2 * d and 0 < y + dy < 2 * d]
        if not is_x:
            detectors.append([last - len(checks) + k, *(last + a // 2 * d + b // 2 for a, b in near)])
    observable = [last + column * d for column in range(d)]
    return Specification((d, rounds, checks), Detectors(detectors, observables=[observable], distance=d))


def shor(size):
    width = size * size
    flows = [f"1 -> Z{k}*Z{k + 1}" for k in range(width) if (k + 1) % size]
    flows += [f"1 -> {product('X', range(k, k + 2 * size))}" for k in range(0, width - size, size)]
    flows += [f"Z0 -> {product('X', range(size))}", f"X0 -> {product('Z', range(0, width, size))}"]
    return Specification((size,), Flows(*flows, zeros=range(1, width)))


def teleported_cx(width):
    end = width - 1
    flows = (f"X0 -> X0*X{end}", "Z0 -> Z0", f"X{end} -> X{end}", f"Z{end} -> Z0*Z{end}")
    return Specification((width,), Flows(*flows, zeros=range(1, end)))


def cluster(rows, columns):
    sites = list(itertools.product(range(rows), range(columns)))
    paulis = []
    for k, (row, column) in enumerate(sites):
        near = [other for other, (a, b) in enumerate(sites) if abs(a - row) + abs(b - column) == 1]
        paulis.append(f"X{k}*{product('Z', near)}")
    return Specification((rows, columns), Stabilizers(paulis))


def steane():
    flows = [f"{product(letter, range(7))} -> {product(letter, range(7))}" for letter in "XZ"]
    for clbit, (letter, support) in enumerate(itertools.product("ZX", STEANE)):
        flows += [
            f"{product(letter, support)} -> rec[{clbit}]",
            f"1 -> {product(letter, support)} xor rec[{clbit}]",
        ]
    return Specification((), Flows(*flows, zeros=range(7, 13)))


def ghz(size):
    data = range(0, 2 * size, 2)
    paulis = [product("X", data), *(product("Z", pair) for pair in itertools.pairwise(data))]
    return Specification((size,), Stabilizers(paulis))


def surgery(count):
    flows = []
    for k in range(count):
        control, target = 4 * k, 4 * k + 2
        flows += [f"Z{control} -> Z{control}", f"X{target} -> X{target}"]
        flows.append(f"X{control} -> X{control}*X{target} xor rec[{3 * k + 1}]")
        flows.append(f"Z{target} -> Z{control}*Z{target} xor rec[{3 * k}] xor rec[{3 * k + 2}]")
    return Specification((count,), Flows(*flows, zeros=range(1, 4 * count, 2)))


def bacon_shor(d, rounds):
    gauges, detectors = d * (d - 1), []
    last = 2 * rounds * gauges
    for k in range(d - 1):
        xs = [[2 * r * gauges + row * (d - 1) + k for row in range(d)] for r in range(rounds)]
        zs = [[(2 * r + 1) * gauges + k * d + column for column in range(d)] for r in range(rounds)]
        in_turn = [[], *zs, list(range(last + k * d, last + (k + 2) * d))]
        detectors += [one + other for some in (xs, in_turn) for one, other in itertools.pairwise(some)]
    expected = Detectors(detectors, observables=[range(last, last + d)], distance=d)
    return Specification((d, rounds), expected, is_held_out=True)


def teleported_register(size):
    flows = [f"{letter}{k} -> {letter}{2 * size + k}" for k in range(size) for letter in "XZ"]
    return Specification((size,), Flows(*flows, zeros=range(size, 3 * size)), is_held_out=True)


def iceberg(size):
    flows = [f"1 -> {product(letter, range(size + 2))}" for letter in "XZ"]
    flows += [f"X{k} -> X{k}*X{size}" for k in range(size)]
    flows += [f"Z{k} -> Z{k}*Z{size + 1}" for k in range(size)]
    return Specification((size,), Flows(*flows, zeros=[size, size + 1]), is_held_out=True)


def five_qubit(blocks):
    flows = []
    for block, k in itertools.product(range(blocks), range(4)):
        check = "*".join(f"{letter}{6 * block + (k + step) % 5}" for step, letter in enumerate("XZZX"))
        flows += [f"{check} -> rec[{4 * block + k}]", f"1 -> {check} xor rec[{4 * block + k}]"]
    for block, letter in itertools.product(range(blocks), "XZ"):
        logical = product(letter, range(6 * block, 6 * block + 5))
        flows.append(f"{logical} -> {logical}")
    return Specification((blocks,), Flows(*flows, zeros=range(5, 6 * blocks, 6)), is_held_out=True)


SPECIFICATIONS = {
    "repetition_memory": Specification((9, 4), repetition_detectors(9, 4, is_one=True)),
    "surface_memory": surface(5, 3),
    "shor_encoder": shor(7),
    "teleported_cx": teleported_cx(60),
    "cluster_state": cluster(8, 9),
    "steane_round": steane(),
    "ghz_by_measurement": ghz(20),
    "phase_flip_memory": Specification((7, 4), repetition_detectors(7, 4, is_one=False)),
    "surgery_cx": surgery(10),
    "bacon_shor_memory": bacon_shor(5, 3),
    "teleported_register": teleported_register(16),
    "iceberg_encoder": iceberg(40),
    "five_qubit_rounds": five_qubit(8),
}
