"""Circuits of error correction as a Qiskit user writes them. `slips.py` breaks one line at a time.

Each function stands alone, and `specifications.py` says what it should do.
"""

from functools import reduce

from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr

STEANE = ([0, 2, 4, 6], [1, 2, 5, 6], [3, 4, 5, 6])
ROWS = ((-1, -1), (1, -1), (-1, 1), (1, 1))
COLUMNS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


def repetition_memory(d, rounds):
    circuit = QuantumCircuit(2 * d - 1, rounds * (d - 1) + d)
    circuit.x(range(d))
    for r in range(rounds):
        for k in range(d - 1):
            circuit.cx(k, d + k)
        for k in range(d - 1):
            circuit.cx(k + 1, d + k)
        for k in range(d - 1):
            circuit.measure(d + k, r * (d - 1) + k)
            circuit.reset(d + k)
    for k in range(d):
        circuit.measure(k, rounds * (d - 1) + k)
    return circuit


def surface_memory(d, rounds, checks):
    circuit = QuantumCircuit(d * d + len(checks), rounds * len(checks) + d * d)
    for r in range(rounds):
        for k, (_, _, is_x) in enumerate(checks):
            if is_x:
                circuit.h(d * d + k)
        for tick in range(4):
            for k, (x, y, is_x) in enumerate(checks):
                dx, dy = ROWS[tick] if is_x else COLUMNS[tick]
                data = (x + dx) // 2 * d + (y + dy) // 2
                if 0 < x + dx < 2 * d and 0 < y + dy < 2 * d:
                    if is_x:
                        circuit.cx(d * d + k, data)
                    else:
                        circuit.cx(data, d * d + k)
        for k, (_, _, is_x) in enumerate(checks):
            if is_x:
                circuit.h(d * d + k)
            circuit.measure(d * d + k, r * len(checks) + k)
            circuit.reset(d * d + k)
    for k in range(d * d):
        circuit.measure(k, rounds * len(checks) + k)
    return circuit


def shor_encoder(size):
    circuit = QuantumCircuit(size * size)
    for block in range(1, size):
        circuit.cx(0, block * size)
    for block in range(size):
        circuit.h(block * size)
        for k in range(1, size):
            circuit.cx(block * size, block * size + k)
    return circuit


def teleported_cx(width):
    circuit = QuantumCircuit(width, width - 2)
    for k in range(1, width - 1, 2):
        circuit.h(k)
        circuit.cx(k, k + 1)
    for k in range(0, width, 2):
        circuit.cx(k, k + 1)
    for k in range(2, width - 1, 2):
        circuit.h(k)
    for k in range(width - 2):
        circuit.measure(k + 1, k)
    with circuit.if_test(reduce(expr.bit_xor, circuit.clbits[0::2])):
        circuit.x(width - 1)
    with circuit.if_test(reduce(expr.bit_xor, circuit.clbits[1::2])):
        circuit.z(0)
    return circuit


def cluster_state(rows, columns):
    circuit = QuantumCircuit(rows * columns)
    for k in range(rows * columns):
        circuit.h(k)
    for row in range(rows):
        for column in range(columns - 1):
            circuit.cz(row * columns + column, row * columns + column + 1)
    for row in range(rows - 1):
        for column in range(columns):
            circuit.cz(row * columns + column, (row + 1) * columns + column)
    return circuit


def steane_round():
    circuit = QuantumCircuit(13, 6)
    for k, support in enumerate(STEANE):
        for qubit in support:
            circuit.cx(qubit, 7 + k)
        circuit.measure(7 + k, k)
    for k, support in enumerate(STEANE):
        circuit.h(10 + k)
        for qubit in support:
            circuit.cx(10 + k, qubit)
        circuit.h(10 + k)
        circuit.measure(10 + k, 3 + k)
    return circuit


def ghz_by_measurement(size):
    circuit = QuantumCircuit(2 * size - 1, size - 1)
    for k in range(size):
        circuit.h(2 * k)
    for k in range(size - 1):
        circuit.cx(2 * k, 2 * k + 1)
        circuit.cx(2 * k + 2, 2 * k + 1)
        circuit.measure(2 * k + 1, k)
    for k in range(1, size):
        with circuit.if_test(reduce(expr.bit_xor, map(expr.lift, circuit.clbits[:k]))):
            circuit.x(2 * k)
    return circuit


def phase_flip_memory(d, rounds):
    circuit = QuantumCircuit(2 * d - 1, rounds * (d - 1) + d)
    for k in range(d):
        circuit.h(2 * k)
    for r in range(rounds):
        for k in range(d - 1):
            circuit.h(2 * k + 1)
            circuit.cx(2 * k + 1, 2 * k)
            circuit.cx(2 * k + 1, 2 * k + 2)
            circuit.h(2 * k + 1)
            circuit.measure(2 * k + 1, r * (d - 1) + k)
            circuit.reset(2 * k + 1)
    for k in range(d):
        circuit.h(2 * k)
        circuit.measure(2 * k, rounds * (d - 1) + k)
    return circuit


def surgery_cx(count):
    circuit = QuantumCircuit(4 * count, 3 * count)
    for k in range(count):
        circuit.h(4 * k + 1)
        circuit.cx(4 * k, 4 * k + 3)
        circuit.cx(4 * k + 1, 4 * k + 3)
        circuit.measure(4 * k + 3, 3 * k)
        circuit.reset(4 * k + 3)
        circuit.h(4 * k + 3)
        circuit.cx(4 * k + 3, 4 * k + 1)
        circuit.cx(4 * k + 3, 4 * k + 2)
        circuit.h(4 * k + 3)
        circuit.measure(4 * k + 3, 3 * k + 1)
        circuit.measure(4 * k + 1, 3 * k + 2)
    return circuit


def bacon_shor_memory(d, rounds):
    gauges = d * (d - 1)
    circuit = QuantumCircuit(d * d + 1, 2 * rounds * gauges + d * d)
    for r in range(rounds):
        for k in range(gauges):
            circuit.h(d * d)
            circuit.cx(d * d, k // (d - 1) + k)
            circuit.cx(d * d, k // (d - 1) + k + 1)
            circuit.h(d * d)
            circuit.measure(d * d, 2 * r * gauges + k)
            circuit.reset(d * d)
        for k in range(gauges):
            circuit.cx(k, d * d)
            circuit.cx(k + d, d * d)
            circuit.measure(d * d, (2 * r + 1) * gauges + k)
            circuit.reset(d * d)
    for k in range(d * d):
        circuit.measure(k, 2 * rounds * gauges + k)
    return circuit


def teleported_register(size):
    circuit = QuantumCircuit(3 * size, 2 * size)
    for k in range(size):
        circuit.h(size + k)
        circuit.cx(size + k, 2 * size + k)
    for k in range(size):
        circuit.cx(k, size + k)
        circuit.h(k)
        circuit.measure(k, k)
        circuit.measure(size + k, size + k)
    for k in range(size):
        with circuit.if_test(expr.lift(circuit.clbits[size + k])):
            circuit.x(2 * size + k)
        with circuit.if_test(expr.lift(circuit.clbits[k])):
            circuit.z(2 * size + k)
    return circuit


def iceberg_encoder(size):
    circuit = QuantumCircuit(size + 2)
    for k in range(size):
        circuit.cx(k, size)
    circuit.h(size + 1)
    for k in range(size + 1):
        circuit.cx(size + 1, k)
    return circuit


def five_qubit_rounds(blocks):
    circuit = QuantumCircuit(6 * blocks, 4 * blocks)
    for block in range(blocks):
        first = 6 * block
        for k in range(4):
            circuit.h(first + 5)
            circuit.cx(first + 5, first + k)
            circuit.cz(first + 5, first + (k + 1) % 5)
            circuit.cz(first + 5, first + (k + 2) % 5)
            circuit.cx(first + 5, first + (k + 3) % 5)
            circuit.h(first + 5)
            circuit.measure(first + 5, 4 * block + k)
            circuit.reset(first + 5)
    return circuit
