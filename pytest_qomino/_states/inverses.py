"""W, the circuit that turns an expected state into one bitstring, built as short as we know how."""

import cmath
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import stim
from qiskit import QuantumCircuit

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import count_two_qubit_gates
from pytest_qomino._circuits.wiring import connected_parts
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_GENERIC_QUBITS
from pytest_qomino._exact.clifford.vectors import stabilizer_tableau
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.stabilizer import cliffords_of
from pytest_qomino._states.generic_preparation import preparation, translated
from pytest_qomino._states.parties import find_parties
from pytest_qomino._states.sparse_inverse import sparse_inverse
from pytest_qomino._states.stabilizer_inverse import stabilizer_inverse
from pytest_qomino._states.state import Party, State

_MAX_SPLIT_QUBITS = 16

Links = Collection[tuple[int, int]]


@dataclass
class Inverse:
    """`circuit` takes a state to the basis state `bits`.

    `deterministic` marks the places of the merged deterministic party, which keep their bits; the
    others end in zeros.
    """

    circuit: QuantumCircuit
    bits: int = 0
    deterministic: int = 0

    def preparation(self) -> QuantumCircuit:
        """Return the circuit that takes zeros to the state, up to a global phase."""
        circuit = QuantumCircuit(self.circuit.num_qubits)
        for place in range(circuit.num_qubits):
            if self.bits >> place & 1:
                circuit.x(place)
        return circuit.compose(lower(self.circuit.inverse()), inplace=False) if self.circuit.data else circuit


def invert(state: State, tolerance: float, links: Links = ()) -> Inverse:
    """Return W. Each party may be off by an infidelity of `tolerance`; `links` are pairs that are close."""
    inverse = Inverse(QuantumCircuit(state.width))
    for factor in state.parties:
        for part in [factor] if factor.circuit is None else _connected(factor.places, factor.circuit):
            _add_factor(inverse, part, tolerance, links)
    return inverse


def _connected(places: Sequence[int], whole: QuantumCircuit) -> Iterator[Party]:
    for wires, circuit in connected_parts(whole):
        yield Party(tuple(places[wire] for wire in wires), circuit=circuit)


def _add_factor(inverse: Inverse, factor: Party, tolerance: float, links: Links) -> None:
    if factor.vector is None and len(factor.places) > _MAX_SPLIT_QUBITS:
        inverse.circuit.compose(_wide_inverse(factor, links), factor.places, inplace=True)
        return
    vector = factor.as_vector()
    found = [Party((0,), vector)] if len(vector) == 2 else find_parties(vector, tolerance)
    entangled: list[Party] = []
    lone: list[Party] = []
    for party in found:
        places = tuple(factor.places[place] for place in party.places)
        amplitudes = party.as_vector()
        if len(places) == 1 and min(abs(amplitudes[0]), abs(amplitudes[1])) ** 2 <= 2 * tolerance:
            inverse.deterministic |= 1 << places[0]
            inverse.bits |= int(abs(amplitudes[1]) > 0.5) << places[0]
        else:
            (lone if len(places) == 1 else entangled).append(Party(places, amplitudes))

    special = [_special_inverse(party, tolerance, links) for party in entangled]
    cost = sum(_generic_cost(p) if c is None else _cost(c) for p, c in zip(entangled, special, strict=True))
    least_possible = sum(len(party.places) - 1 for party in entangled)
    if factor.circuit is not None and cost > least_possible and _cost(factor.circuit) < cost:
        inverse.circuit.compose(
            _verified(lower(factor.circuit.inverse()), vector, tolerance), factor.places, inplace=True
        )
        for place in factor.places:
            if inverse.bits >> place & 1:
                inverse.circuit.x(place)
        return
    for party in lone:
        zero, one = party.as_vector().tolist()
        inverse.circuit.u(
            -2 * math.atan2(abs(one), abs(zero)), 0, cmath.phase(zero) - cmath.phase(one), party.places[0]
        )
    for party, circuit in zip(entangled, special, strict=True):
        circuit = _generic_inverse(party) if circuit is None else circuit
        inverse.circuit.compose(_verified(circuit, party.as_vector(), tolerance), party.places, inplace=True)


def _wide_inverse(factor: Party, links: Links) -> QuantumCircuit:
    assert factor.circuit is not None
    candidates = [lower(factor.circuit.inverse())]
    if (cliffords := cliffords_of(factor.gates)) is not None:
        undoing = stim.Tableau(len(factor.places))
        for inverse, wires in cliffords.gates:
            undoing.prepend(inverse, wires)
        tableau = undoing.inverse()
        candidates.append(stabilizer_inverse(tableau, _within(links, factor.places)))
    return min(candidates, key=count_two_qubit_gates)


def _special_inverse(party: Party, tolerance: float, links: Links) -> QuantumCircuit | None:
    """Return the inverse of a stabilizer state or of a sparse one, if it beats generic preparation."""
    vector, width = party.as_vector(), len(party.places)
    if (tableau := stabilizer_tableau(vector, tolerance)) is not None:
        return stabilizer_inverse(tableau, _within(links, party.places))
    support = np.flatnonzero(np.abs(vector) ** 2 > tolerance / len(vector))
    if width > 2 and len(support) <= min(len(vector) // 2, 4 * width):
        circuit = sparse_inverse({int(index): complex(vector[index]) for index in support}, width)
        return circuit if _cost(circuit) < _generic_cost(party) else None
    return None


def _generic_inverse(party: Party) -> QuantumCircuit:
    if len(party.places) > MAX_GENERIC_QUBITS:
        raise LimitError(
            f"To undo an entangled {len(party.places)}-qubit state that is given as amplitudes takes about "
            f"{_generic_cost(party):,} CX; the limit is {MAX_GENERIC_QUBITS} qubits. Give the state as a "
            "circuit that prepares it, or check it without a backend."
        )
    return preparation(party.as_vector()).inverse()


def _verified(circuit: QuantumCircuit, vector: np.ndarray, tolerance: float) -> QuantumCircuit:
    places = tuple(range(circuit.num_qubits))
    state = Dense.from_vector(vector, places)
    state.run(Party(places, circuit=circuit).gates)
    if abs(state.zero_amplitude()) ** 2 < 1 - tolerance - 2e-9:
        raise RuntimeError(
            "The expected state was not undone. This is a fault of pytest-qomino, not the circuit."
        )
    return circuit


def _within(links: Links, places: tuple[int, ...]) -> list[tuple[int, int]]:
    index = {place: position for position, place in enumerate(places)}
    return [(index[first], index[second]) for first, second in links if first in index and second in index]


def _generic_cost(party: Party) -> int:
    return 2 ** len(party.places) - len(party.places) - 1


def _cost(circuit: QuantumCircuit) -> int:
    if any(len(instruction.qubits) > 1 and instruction.name != "cx" for instruction in circuit.data):
        circuit = translated(circuit)
    return count_two_qubit_gates(circuit)
