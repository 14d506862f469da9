"""The direct sampler: shots of Aer's device model, without Aer. Here circuits are laid out for its kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytest_qomino._circuits.program import walk
from pytest_qomino._circuits.wiring import groups_of
from pytest_qomino._devices.experiment import Basis, Compiled, Counts, Request, counts_of
from pytest_qomino._devices.stated_errors import Channel, TargetErrors

MAX_CONNECTED_QUBITS = 18
_BASIS_SLOTS = 5  # No basis needs more gates for one basis.
_IDENTITY = np.eye(2, dtype=complex)
_EXCHANGED = np.ix_([0, 2, 1, 3], [0, 2, 1, 3])

_Gate = tuple[np.ndarray, tuple[int, ...], Channel]


class DirectSampler:
    """Samples circuits of gates and delays. `native` gives the device's instructions for a basis."""

    def __init__(self, errors: TargetErrors, native: Callable[[Basis], Sequence[Any]]) -> None:
        self._errors = errors
        self._native = native
        self._bases: dict[tuple[int, Basis, int], tuple[np.ndarray, np.ndarray]] = {}

    def fits(self, compiled: Compiled) -> bool:
        """Tell whether this sampler can run `compiled`."""
        if "parts" not in compiled.cache:
            compiled.cache["parts"] = self._parts(compiled)
        return compiled.cache["parts"] is not None

    def sample(self, request: Request, seed: int) -> Counts:
        """Return the counts of a request whose circuit fits."""
        from pytest_qomino._devices import trajectories

        random = np.random.default_rng(seed)
        measured = request.compiled.measured
        bits = np.empty((request.shots, len(measured)), dtype=bool)
        for part in request.compiled.cache["parts"]:
            for place, _, slot, side in part.readings:
                slots = slice(slot, slot + _BASIS_SLOTS)
                part.gates[slots], part.noise[slots] = self._basis(
                    measured[place], request.bases[place], side
                )
            hazards = np.cumsum(part.noise[:, :3])
            first_hits = np.searchsorted(
                hazards, np.sort(random.exponential(size=request.shots)), side="right"
            )
            remainders = np.ascontiguousarray(part.noise[:, 3:]).reshape(-1, 2, 3)
            outcomes = trajectories.sample(
                part.pairs, part.starts, part.gates, part.sides, remainders, hazards, first_hits,
                int(random.integers(2**32)),
            )  # fmt: skip
            places, qubits = ([reading[index] for reading in part.readings] for index in (0, 1))
            bits[:, places] = random.permutation(outcomes)[:, None] >> np.array(qubits) & 1
        misread = np.array([self._errors.readout(qubit) for qubit in measured])
        bits ^= random.random(bits.shape) < np.where(bits, misread[:, 1], misread[:, 0])
        return counts_of(bits)

    def _parts(self, compiled: Compiled) -> "list[_Part] | None":
        gates: list[_Gate] = []
        for instruction, qubits in walk(compiled.circuit):
            if instruction.name == "barrier" or not qubits:
                continue
            matrix = _IDENTITY if instruction.name == "delay" else instruction.matrix
            if matrix is None or len(qubits) > 2:
                return None
            gates.append((matrix, qubits, self._errors.channel(instruction, qubits)))
        used = {qubit for _, qubits, _ in gates for qubit in qubits}.union(compiled.measured)
        groups = groups_of(used, {(qubits[0], qubits[1]) for _, qubits, _ in gates if len(qubits) == 2})
        groups = [group for group in groups if not set(group).isdisjoint(compiled.measured)]
        if compiled.keeps_clbits or any(len(group) > MAX_CONNECTED_QUBITS for group in groups):
            return None
        return [
            _Part([gate for gate in gates if gate[1][0] in members], group, compiled.measured)
            for group in groups
            if (members := set(group))
        ]

    def _basis(self, qubit: int, basis: Basis, side: int) -> tuple[np.ndarray, np.ndarray]:
        key = (qubit, basis, side)
        if (found := self._bases.get(key)) is None:
            if len(self._bases) > 10_000:
                self._bases.clear()
            native = self._native(basis)
            matrices = [instruction.matrix for instruction in native] + [_IDENTITY] * (
                _BASIS_SLOTS - len(native)
            )
            noise = np.zeros((_BASIS_SLOTS, 9))
            for slot, instruction in enumerate(native):
                noise[slot] = _events(self._errors.channel(instruction, (qubit,)))
            self._bases[key] = found = _on_side(np.array(matrices), side), noise
        return found


class _Part:
    """The kernel's arrays for one connected group of qubits.

    `readings` holds, for each measured qubit: its place in an outcome, its number in the kernel, the first
    of the slots that are left free for its basis, and its side in their block.
    """

    def __init__(self, gates: list[_Gate], group: list[int], measured: Sequence[int]) -> None:
        # Numbered by first use, late qubits cost nothing until they join.
        linked = [qubit for _, qubits, _ in gates if len(qubits) == 2 for qubit in qubits]
        number = {qubit: index for index, qubit in enumerate(dict.fromkeys(linked or [*group, -1]))}
        blocks, last = _blocks(gates, number)
        self.readings: list[tuple[int, int, int, int]] = []
        ordered: list[_Gate] = []
        sides: list[tuple[int, int]] = []
        starts = [0]
        for index, (pair, members) in enumerate(blocks):
            for qubit in group:
                if last.get(qubit) == index and qubit in measured:
                    slot = len(ordered) + len(members)
                    self.readings.append(
                        (measured.index(qubit), number[qubit], slot, pair.index(number[qubit]))
                    )
                    members += [(_IDENTITY, (qubit,), _NO_NOISE)] * _BASIS_SLOTS
            ordered += members
            sides += [
                (side := pair.index(number[q[0]]), 1 - side if len(q) == 2 else -1) for _, q, _ in members
            ]
            starts.append(len(ordered))
        self.pairs = np.array([pair for pair, _ in blocks], dtype=np.int64)
        self.starts = np.array(starts, dtype=np.int64)
        self.sides = np.array(sides, dtype=np.int64)
        events = {channel: _events(channel) for channel in {gate[2] for gate in ordered}}
        self.noise = np.array([events[gate[2]] for gate in ordered])
        self.gates = np.empty((len(ordered), 4, 4), dtype=complex)
        for kind in set(sides):
            chosen = [index for index, own in enumerate(sides) if own == kind]
            matrices = np.array([ordered[index][0] for index in chosen])
            if kind[1] < 0:
                matrices = _on_side(matrices, kind[0])
            elif kind[0]:
                matrices = matrices[:, _EXCHANGED[0], _EXCHANGED[1]]
            self.gates[chosen] = matrices


_NO_NOISE = Channel(0.0, (), ())


def _blocks(
    gates: list[_Gate], number: dict[int, int]
) -> tuple[list[tuple[tuple[int, int], list[_Gate]]], dict[int, int]]:
    """Return the runs of gates on one pair, and the index of each qubit's last run."""
    if -1 in number:  # A lone qubit, with a spare to make up the pair.
        return [((0, 1), list(gates))], dict.fromkeys(number, 0)
    blocks: list[tuple[tuple[int, int], list[_Gate]]] = []
    last: dict[int, int] = {}
    early: dict[int, list[_Gate]] = {}
    for gate in gates:
        qubits = gate[1]
        if len(qubits) == 2 and last.get(qubits[0], -1) != last.get(qubits[1], -2):
            low, high = sorted([number[qubits[0]], number[qubits[1]]])
            last[qubits[0]] = last[qubits[1]] = len(blocks)
            blocks.append(((low, high), early.pop(qubits[0], []) + early.pop(qubits[1], [])))
        (blocks[last[qubits[0]]][1] if qubits[0] in last else early.setdefault(qubits[0], [])).append(gate)
    return blocks, last


def _on_side(matrices: np.ndarray, side: int) -> np.ndarray:
    wide = np.zeros((len(matrices), 4, 4), dtype=complex)
    for rows in (slice(0, 4, 2), slice(1, 4, 2)) if side else (slice(0, 2), slice(2, 4)):
        wide[:, rows, rows] = matrices
    return wide


def _events(channel: Channel) -> list[float]:
    """Return the three hazards of a gate, then (a, b, c) of each qubit's remaining Kraus operators.

    On the span of |00> and |11> relaxation has the Choi matrix J = [[1, k], [k, 1 - d]], for the decay d
    and the coherence k. The most identity that can be taken out of it is q = 1 / <<I|J^-1|I>>, and what
    remains has rank one.
    """
    misses, remainders = [1 - channel.pauli, 1.0, 1.0], [0.0] * 6
    for index, (decay, coherence) in enumerate(zip(channel.decay, channel.coherence, strict=True)):
        lost = 1 - coherence
        if lost > 1e-12:
            determinant = max(0.0, lost * (2 - lost) - decay)
            hit = lost**2 / (determinant + lost**2)
            misses[1 + index] = 1 - hit
            remainders[3 * index : 3 * index + 3] = hit**0.5, (hit - lost) / hit**0.5, decay**0.5
    return [*(-np.log(np.maximum(misses, 1e-20))).tolist(), *remainders]
