"""A pure state, held as a product of parties so that a wide one needs no wide vector."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._circuits.gates import matrix_key
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator
from pytest_qomino._exact.steps import GateSequence, only_gates, steps_of


@dataclass(frozen=True, eq=False)
class Party:
    """The state of some places of a `State`: a vector, or else a lowered circuit that prepares it.

    `typed` keeps a vector's amplitudes as the user gave them, before they were normalised.
    `is_users_circuit` is false where we built the circuit, from amplitudes or stabilizers.
    """

    places: tuple[int, ...]
    vector: np.ndarray | None = None
    circuit: QuantumCircuit | None = None
    typed: np.ndarray | None = None
    is_users_circuit: bool = False

    @cached_property
    def gates(self) -> GateSequence:
        """The gates of `circuit`, on wires from 0."""
        return only_gates([] if self.circuit is None else steps_of(self.circuit))

    def as_vector(self) -> np.ndarray:
        """Return the amplitudes, simulating the circuit if need be."""
        if self.vector is not None:
            return self.vector
        state = Dense()
        state.run(self.gates)
        return state.rows(range(len(self.places)))[:, 0]


@dataclass(frozen=True, eq=False)
class State:
    """A product of parties that cover the places 0 to `width` - 1. Place 0 is the rightmost bit."""

    width: int
    parties: tuple[Party, ...]
    has_global_phase: bool = True

    @classmethod
    @lru_cache(maxsize=32)
    def basis(cls, index: int, width: int) -> "State":
        """Return a basis state."""
        return cls(width, tuple(Party((place,), BASIS_VECTORS[index >> place & 1]) for place in range(width)))

    @classmethod
    def from_vector(cls, vector: np.ndarray, typed: np.ndarray | None = None) -> "State":
        """Return the state with these normalised amplitudes."""
        width = len(vector).bit_length() - 1
        return cls(width, (Party(tuple(range(width)), vector, typed=typed),))

    @classmethod
    def from_circuit(cls, circuit: QuantumCircuit, *, is_users: bool = False) -> "State":
        """Return the state that a lowered circuit of gates prepares."""
        places = tuple(range(circuit.num_qubits))
        return cls(circuit.num_qubits, (Party(places, circuit=circuit, is_users_circuit=is_users),))

    @property
    def has_gates(self) -> bool:
        """Whether a circuit prepares it or a part of it, be that the user's or our own."""
        return any(party.circuit is not None for party in self.parties)

    @property
    def is_given_as_gates(self) -> bool:
        """Whether the user gave a circuit for it, or for a part of it."""
        return any(party.is_users_circuit for party in self.parties)

    def parties_at(self, places: Sequence[int]) -> list[Party]:
        """Return the parties with place i moved to `places[i]`."""
        return [replace(party, places=tuple(places[i] for i in party.places)) for party in self.parties]

    def as_vector(self) -> np.ndarray:
        """Return all the amplitudes. Only for narrow states."""
        state = Dense()
        Placed(self, range(self.width)).prepare(state)
        return state.rows(range(self.width))[:, 0]

    def as_typed(self) -> np.ndarray:
        """Return all the amplitudes, of each party as the user gave them."""
        parties = (p if p.typed is None else replace(p, vector=p.typed) for p in self.parties)
        return replace(self, parties=tuple(parties)).as_vector()

    def fingerprint(self) -> str:
        """Return a hash that is the same for states that were given alike."""
        digest = hashlib.sha256()
        for party in self.parties:
            arrays = [gate.matrix for gate in party.gates.gates] if party.vector is None else [party.vector]
            digest.update(repr(party.places).encode())
            digest.update(b"".join(matrix_key(array, 8) for array in arrays))
        return digest.hexdigest()


class Placed:
    """A state on given wires, ready to be prepared or projected on as often as needed."""

    def __init__(self, state: State, wires: Sequence[int]) -> None:
        self.state = state
        self.wires = tuple(wires)
        self.parts = [(party, [wires[place] for place in party.places]) for party in state.parties]

    @cached_property
    def steps(self) -> list[GateSequence]:
        """For each party, the gates that prepare it; none for a vector."""
        return [GateSequence([]) if f.circuit is None else f.gates.moved(wires) for f, wires in self.parts]

    @cached_property
    def gates(self) -> list[GateSequence]:
        """The gates of each party that is a circuit."""
        return [self.steps[index] for index, (party, _) in enumerate(self.parts) if party.circuit is not None]

    @cached_property
    def vectors(self) -> list[tuple[np.ndarray, list[int]]]:
        """Each party that is a vector other than 0, with its wires."""
        return [
            (party.vector, wires)
            for party, wires in self.parts
            if party.vector is not None and party.vector is not BASIS_VECTORS[0]
        ]

    @cached_property
    def _inverses(self) -> list[GateSequence]:
        return [sequence.inverse() for sequence in self.steps]

    def prepare(self, simulator: Simulator) -> None:
        """Take the wires from zeros to the state."""
        for (party, wires), sequence in zip(self.parts, self.steps, strict=True):
            if party.vector is None:
                simulator.run(sequence)
            elif party.vector is not BASIS_VECTORS[0]:
                simulator.prepare(party.vector, wires)

    def project(self, simulator: Simulator, only: int | None = None) -> None:
        """Apply |0..0><state|, or the same for the one party with the index `only`."""
        for index in range(len(self.parts)) if only is None else [only]:
            party, wires = self.parts[index]
            if party.vector is not None:
                simulator.project(party.vector, wires)
                continue
            simulator.run(self._inverses[index])
            for wire in wires:
                simulator.project(BASIS_VECTORS[0], (wire,))


def fidelity_of(states: Sequence[Simulator], expected: Placed, only: int | None = None) -> float:
    """Return <expected|rho|expected> for the mixture of `states`; with `only`, for one party."""
    total = 0.0
    for state in states:
        rest = state.copy()
        expected.project(rest, only)
        total += rest.weight()
    return min(1.0, total)
