"""Fewer gates that do the same, since a simulator pays about as much for any small matrix."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from pytest_qomino._circuits.gates import IDENTITY
from pytest_qomino._exact.steps import Gate, GateSequence

_LOOK_AHEAD = 200  # Gates, for one group.

# Which entry of each 2 x 2 factor goes into each entry of a Kronecker product. `np.kron` is far slower.
_HIGH_ENTRIES = np.kron([[0, 1], [2, 3]], [[1, 1], [1, 1]])
_LOW_ENTRIES = np.kron([[1, 1], [1, 1]], [[0, 1], [2, 3]])


def in_pairs(sequence: GateSequence) -> list[Gate]:
    """Return the gates with each run on one or two wires multiplied out."""
    if "pairs" not in sequence.cache:
        sequence.cache["pairs"] = _Pairs(sequence.gates).gates
    gates: list[Gate] = sequence.cache["pairs"]
    return gates


class _Pairs:
    """Gates on one wire wait, and join the next pair on that wire; or the last, if none follows."""

    def __init__(self, gates: Iterable[Gate]) -> None:
        self.gates: list[Gate] = []
        self._last_pair: dict[int, int] = {}  # By wire, its index, if no other gate has come since.
        self._waiting: dict[int, np.ndarray] = {}
        waiting = self._waiting
        for gate in gates:
            matrix, wires, controls = gate
            if controls or len(wires) not in (1, 2):
                self._flush(wires + controls)
                self.gates.append(gate)
            elif len(wires) == 2:
                self._add_pair(matrix, *wires)
            elif wires[0] in waiting:
                waiting[wires[0]] = matrix.dot(waiting[wires[0]])
            else:
                waiting[wires[0]] = matrix
        self._flush(list(waiting))

    def _add_pair(self, matrix: np.ndarray, low: int, high: int) -> None:
        if low in self._waiting or high in self._waiting:
            on_low, on_high = self._waiting.pop(low, IDENTITY), self._waiting.pop(high, IDENTITY)
            matrix = matrix.dot(on_high.take(_HIGH_ENTRIES) * on_low.take(_LOW_ENTRIES))
        index = self._last_pair.get(low)
        if index is None or index != self._last_pair.get(high):
            self._last_pair[low] = self._last_pair[high] = len(self.gates)
            self.gates.append(Gate(matrix, (low, high)))
            return
        before = self.gates[index]
        if before.wires != (low, high):
            matrix = matrix.reshape(2, 2, 2, 2).transpose(1, 0, 3, 2).reshape(4, 4)
        self.gates[index] = Gate(matrix.dot(before.matrix), before.wires)

    def _flush(self, wires: Iterable[int]) -> None:
        for wire in wires:
            matrix, index = self._waiting.pop(wire, None), self._last_pair.pop(wire, None)
            if matrix is None:
                continue
            if index is None:
                self.gates.append(Gate(matrix, (wire,)))
                continue
            pair = self.gates[index]
            if wire == pair.wires[0]:
                product = matrix @ pair.matrix.reshape(2, 2, 4)
            else:
                product = matrix.dot(pair.matrix.reshape(2, 8))
            self.gates[index] = Gate(product.reshape(4, 4), pair.wires)


def narrow_first(gates: Sequence[Gate], in_use: Collection[int]) -> list[Gate]:
    """Return the gates in an order that takes each new wire into use late. It doubles a statevector."""
    wires = set(in_use)
    ordered: list[Gate] = []
    while gates:
        taken, gates = _first_on(gates, wires, max_wires=len(wires))
        ordered += taken
        if gates:
            wires.update(gates[0].wires, gates[0].controls)
    return ordered


def in_groups(gates: Sequence[Gate], max_wires: int) -> Iterator[tuple[list[Gate], list[int]]]:
    """Yield groups of gates with their wires, in an order in which they may run. A wider gate comes alone."""
    waiting: list[Gate] = []
    done = 0
    while waiting or done < len(gates):
        more = gates[done : done + _LOOK_AHEAD - len(waiting)]
        waiting += more
        done += len(more)
        wires = {*waiting[0].wires, *waiting[0].controls}
        if len(wires) > max_wires:
            taken = [waiting.pop(0)]
        else:
            taken, waiting = _first_on(waiting, wires, max_wires)
        yield taken, sorted(wires)


def _first_on(gates: Sequence[Gate], wires: set[int], max_wires: int) -> tuple[list[Gate], list[Gate]]:
    """Split off the gates that can run first on `wires`, which grow up to `max_wires`; and the others."""
    taken: list[Gate] = []
    left: list[Gate] = []
    blocked: set[int] = set()
    for index, gate in enumerate(gates):
        own = gate.wires + gate.controls
        if blocked.isdisjoint(own) and len(wires.union(own)) <= max_wires:
            wires.update(own)
            taken.append(gate)
            continue
        left.append(gate)
        blocked.update(own)
        if len(wires) == max_wires and blocked >= wires:
            return taken, [*left, *gates[index + 1 :]]
    return taken, left
