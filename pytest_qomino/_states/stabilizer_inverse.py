"""A short Clifford circuit that takes a stabilizer state to zeros."""

from collections.abc import Collection, Iterator

import numpy as np
import stim
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.gates import STANDARD_GATES
from pytest_qomino._circuits.private import append
from pytest_qomino._core.bits import null_space
from pytest_qomino._exact.clifford.notation import letters_on

# For each qubit, which generators anticommute with X on it, and which with Z, as bit masks. A Pauli string
# stabilizes the state, up to sign, exactly when the masks of its letters cancel.
_Masks = dict[int, tuple[int, int]]
_Gate = tuple[str, tuple[int, ...]]
_TO_Z = {"X": ["h"], "Y": ["s", "h"], "Z": []}


def stabilizer_inverse(preparation: stim.Tableau, links: Collection[tuple[int, int]] = ()) -> QuantumCircuit:
    """Return the inverse, checked by simulation. Where it has a choice it puts CX on `links`."""
    return _circuit_of(_undoing(preparation, links), len(preparation))


def stabilizer_preparation(preparation: stim.Tableau) -> QuantumCircuit:
    """Return the lowered circuit that this inverse undoes."""
    gates = [("sdg" if name == "s" else name, qubits) for name, qubits in _undoing(preparation, links=())]
    return _circuit_of(gates[::-1], len(preparation))


def _circuit_of(gates: list[_Gate], width: int) -> QuantumCircuit:
    circuit = QuantumCircuit(width)
    bits = list(circuit.qubits)
    for name, qubits in gates:
        append(circuit, CircuitInstruction(STANDARD_GATES[name], [bits[qubit] for qubit in qubits]))
    return circuit


def _undoing(preparation: stim.Tableau, links: Collection[tuple[int, int]]) -> list[_Gate]:
    """Qubits leave one by one. A light stabilizer through the qubit is turned into Z on that qubit alone.

    That takes one CX less than its weight, and so n - 1 CX for a GHZ state or a cluster state on a tree.
    """
    width = len(preparation)
    _, _, has_x, has_z, _, _ = preparation.to_numpy()
    masks = {qubit: (_mask(has_z[:, qubit]), _mask(has_x[:, qubit])) for qubit in range(width)}
    neighbours: dict[int, set[int]] = {qubit: set() for qubit in range(width)}
    for first, second in links or [(qubit, qubit + 1) for qubit in range(width - 1)]:
        neighbours[first].add(second)
        neighbours[second].add(first)
    gates: list[_Gate] = []
    while masks:
        letters = _light_stabilizer(masks, neighbours)
        leaving, *others = letters
        new = [(name, (qubit,)) for qubit, letter in letters.items() for name in _TO_Z[letter]]
        for name, qubits in [*new, *(("cx", (other, leaving)) for other in others)]:
            _conjugate(masks, name, qubits)
            gates.append((name, qubits))
        del masks[leaving]

    check = stim.TableauSimulator()
    check.do_tableau(preparation, list(range(width)))
    for name, qubits in gates:
        getattr(check, name)(*qubits)
    for qubit in range(width):
        if not check.peek_z(qubit):
            raise RuntimeError("A stabilizer state was not undone. This is a fault of pytest-qomino.")
        if check.peek_z(qubit) < 0:
            gates.append(("x", (qubit,)))
    return gates


def _mask(column: np.ndarray) -> int:
    return int.from_bytes(np.packbits(column).tobytes(), "big")


def _letters(masks: _Masks, qubit: int) -> dict[str, int]:
    x, z = masks[qubit]
    return {"Z": z, "X": x, "Y": x ^ z}


def _light_stabilizer(masks: _Masks, neighbours: dict[int, set[int]]) -> dict[int, str]:
    """Return a stabilizer of small weight, the qubit that should leave first."""
    order = sorted(masks, key=lambda qubit: (len(neighbours[qubit] & masks.keys()), -qubit))
    holders: dict[int, dict[int, str]] = {}
    for qubit in order:
        for letter, mask in _letters(masks, qubit).items():
            if not mask:
                return {qubit: letter}
            holders.setdefault(mask, {})[qubit] = letter
    pairs = [
        (qubit, group)
        for qubit in order
        for mask in _letters(masks, qubit).values()
        if len(group := holders[mask]) > 1
    ]
    for qubit, group in pairs:
        if near := neighbours[qubit] & group.keys():
            return {qubit: group[qubit], min(near): group[min(near)]}
    for qubit, group in pairs:
        other = next(member for member in group if member != qubit)
        return {qubit: group[qubit], other: group[other]}
    return _first_dependency(masks, list(_outwards(order, neighbours)))


def _outwards(order: list[int], neighbours: dict[int, set[int]]) -> Iterator[int]:
    left = dict.fromkeys(order)
    queue: list[int] = []
    while left:
        queue = [qubit for qubit in queue if qubit in left] or [next(iter(left))]
        del left[queue[0]]
        yield queue[0]
        queue += sorted(neighbours[queue[0]])


def _first_dependency(masks: _Masks, order: list[int]) -> dict[int, str]:
    """Take qubits in `order`, until some of their masks cancel."""
    columns = [mask for qubit in order for mask in masks[qubit]]
    pauli = next(null_space((1 << place for place in range(len(columns))), columns))
    return letters_on(pauli, order)


def _conjugate(masks: _Masks, name: str, qubits: tuple[int, ...]) -> None:
    x, z = masks[qubits[0]]
    if name == "cx":
        target_x, target_z = masks[qubits[1]]
        masks[qubits[0]], masks[qubits[1]] = (x ^ target_x, z), (target_x, z ^ target_z)
    else:
        masks[qubits[0]] = (z, x) if name == "h" else (x ^ z, z)
