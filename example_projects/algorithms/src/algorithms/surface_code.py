"""A rotated surface code that keeps a logical 0."""

import itertools
from typing import NamedTuple

from qiskit import QuantumCircuit

from algorithms import bugs

BY_ROWS = [(-1, -1), (1, -1), (-1, 1), (1, 1)]
BY_COLUMNS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]


class Memory(NamedTuple):
    """A circuit, the parities of its clbits that are always even, and the one that holds the logical bit."""

    circuit: QuantumCircuit
    detectors: list[list[int]]
    observable: list[int]


def surface_memory(distance: int, rounds: int) -> Memory:
    """Data qubits lie at odd coordinates, and the checks between them at even ones."""
    size = 2 * distance
    data = {place: qubit for qubit, place in enumerate(itertools.product(range(1, size, 2), repeat=2))}
    checks = []
    for x, y in itertools.product(range(0, size + 1, 2), repeat=2):
        is_x = (x + y) % 4 == 0
        if 0 < (x if is_x else y) < size:
            checks.append((x, y, is_x))
    ancillas = range(len(data), len(data) + len(checks))
    x_ancillas = [ancilla for ancilla, (_, _, is_x) in zip(ancillas, checks, strict=True) if is_x]
    # The bug exchanges the two orders. Then one fault on an ancilla spreads along the logical operator.
    x_order, z_order = (BY_COLUMNS, BY_ROWS) if bugs.planted else (BY_ROWS, BY_COLUMNS)
    last = rounds * len(checks)

    circuit = QuantumCircuit(len(data) + len(checks), last + len(data))
    for first in range(0, last, len(checks)):
        circuit.h(x_ancillas)
        for tick in range(4):
            for ancilla, (x, y, is_x) in zip(ancillas, checks, strict=True):
                dx, dy = x_order[tick] if is_x else z_order[tick]
                if (x + dx, y + dy) not in data:
                    continue
                if is_x:
                    circuit.cx(ancilla, data[x + dx, y + dy])
                else:
                    circuit.cx(data[x + dx, y + dy], ancilla)
        circuit.h(x_ancillas)
        circuit.measure(ancillas, range(first, first + len(checks)))
        circuit.reset(ancillas)
    circuit.measure(range(len(data)), range(last, last + len(data)))

    detectors = [[clbit - len(checks), clbit] for clbit in range(len(checks), last)]
    for index, (x, y, is_x) in enumerate(checks):
        if not is_x:
            near = [last + data[x + dx, y + dy] for dx, dy in BY_ROWS if (x + dx, y + dy) in data]
            detectors += [[index], [last - len(checks) + index, *near]]
    return Memory(circuit, detectors, [last + qubit for (_, y), qubit in data.items() if y == 1])
