"""Shots of a wide Clifford circuit from Stim, under the Pauli twirl of each block's noise.

The transpiler may leave gates that are Clifford only as a whole. So each qubit has a *frame*: a rotation
that is still owed to it, and that is folded into the next block. Stim holds the state without the frames.

The twirl would turn a long wait into errors that no device makes. So a qubit that waits in 0 or 1 decays
exactly, and a circuit in which any other waits for long is left to the exact samplers.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import stim

from pytest_qomino._devices.sampling.channels import FinalReadout, transfers
from pytest_qomino._devices.sampling.operations import (
    Assignment,
    CannotSample,
    Classical,
    Conditional,
    GateRun,
    Measure,
    NoisyCircuit,
    NoisyGate,
    Operation,
    Reset,
    in_blocks,
)

_TOLERANCE = 1e-6
_TO_Z = {(0, True): "H", (0, False): "SQRT_Y", (1, True): "H_YZ", (1, False): "SQRT_X_DAG"}
_TO_Z |= {(2, True): "I", (2, False): "X"}
_COMMUTES = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_TO_CHANCES = {4: _COMMUTES / 4, 16: np.kron(_COMMUTES, _COMMUTES) / 16}
_NO_FRAME = np.eye(4)
_BATCH = 4096
_BRIEF_WAIT = 1e-3  # A chance of decay like a gate's. To draw such a wait exactly is not worth a stage.
MAX_TWIRLED_WAIT = 0.1  # The decay in all twirled waits of one qubit, between two measurements of it.
_PER_SHOT_AND_OPERATION, _PER_OPERATION = 1e-8, 1e-5


class _Wait(GateRun):
    """One wait that is not brief."""


@dataclass(eq=False)
class _Decay(Operation):
    """A wait of a qubit that is 0 or 1 in every shot. Stim reads which, and a 1 falls with this `chance`."""

    chance: float = 0.0


class _Tail(NamedTuple):
    """Final measurements: Stim's circuit, a noiseless result, and each one's axis as 0, 1 or 2."""

    circuit: stim.Circuit
    reference: np.ndarray
    axes: list[int]


class CliffordSampler:
    """Samples one circuit. It must be Clifford, with nothing but Paulis under conditions."""

    def __init__(self, circuit: NoisyCircuit) -> None:
        self._circuit = circuit
        self._frames: dict[int, np.ndarray] = {}
        self._chances: dict[GateRun, np.ndarray] = {}  # Of I, X, Y and Z, for gates under a condition.
        self._stages: list[
            tuple[stim.Circuit, list[Operation]]
        ] = []  # Stim's part, and then the classical one.
        self._twirled_waits: dict[int, float] = defaultdict(float)
        self._noiseless = stim.TableauSimulator(seed=0)
        self._noiseless.set_num_qubits(circuit.num_qubits)
        self._lines: list[str] = []  # Of the stage in hand, like the next three.
        self._num_simulated = 0
        self._classical: list[Operation] = []
        self._decayed: set[int] = set()
        for each in _with_waits_apart(circuit.operations):
            self._add(each)
        self._end_stage()
        self._reference = self._noiseless.current_measurement_record()
        self._tail = functools.lru_cache(maxsize=64)(self._new_tail)

    def _add(self, each: Operation) -> None:
        """Add to the stage in hand. It ends before anything that must follow its classical Pauli gates."""
        follows_condition = bool(self._classical) and isinstance(self._classical[-1], Classical)
        if not isinstance(each, Classical) and (follows_condition or self._decayed & set(each.qubits)):
            self._end_stage()
        if isinstance(each, _Wait):
            if self._is_in_basis_state(each.qubits[0]):
                self._decayed.update(each.qubits)
                each = _Decay(each.qubits, chance=each.gates[0].channel.decay[0])
            else:
                each = GateRun(each.qubits, gates=each.gates)
        self._lines += self._lines_of(each)
        if isinstance(each, (Measure, _Decay, Classical)):
            self._classical.append(each)

    def _end_stage(self) -> None:
        self._simulate_lines()
        self._stages.append((stim.Circuit("\n".join(self._lines)), self._classical))
        self._lines, self._num_simulated, self._classical, self._decayed = [], 0, [], set()

    def _simulate_lines(self) -> None:
        self._noiseless.do(stim.Circuit("\n".join(self._lines[self._num_simulated :])).without_noise())
        self._num_simulated = len(self._lines)

    def _is_in_basis_state(self, qubit: int) -> bool:
        """Shots differ from the noiseless run by Paulis alone, so the answer holds for each of them."""
        self._simulate_lines()
        return self._noiseless.peek_bloch(qubit)[0] - 1 == _pauli_axis(self._frame(qubit)[3, 1:])

    def _count_twirled_waits(self, block: GateRun) -> None:
        for gate in block.gates:
            if gate.is_wait:
                self._twirled_waits[gate.qubits[0]] += gate.channel.decay[0]
                if self._twirled_waits[gate.qubits[0]] > MAX_TWIRLED_WAIT:
                    raise CannotSample("the twirl would distort a long wait")

    def seconds(self, shots: int) -> float:
        """Return about how long `shots` take."""
        size = len(self._circuit.operations) + len(self._circuit.measured) * (1 + len(self._stages))
        return size * (_PER_OPERATION + shots * _PER_SHOT_AND_OPERATION)

    def can_read(self, readouts: Sequence[FinalReadout]) -> bool:
        """Tell whether those qubits that are not measured along X, Y or Z are free of each other."""
        return self._tail(self._axes(readouts)) is not None

    def sample(
        self,
        readouts: Sequence[Sequence[FinalReadout]],
        sizes: Sequence[int],
        seed: int,
        hear: Callable[[int], None],
    ) -> np.ndarray:
        """Return a table of shots by bit of the outcome: `sizes[i]` shots with `readouts[i]`, for each i."""
        random, tables = np.random.default_rng(seed), []
        for own, size in zip(readouts, sizes, strict=True):
            for start in range(0, size, _BATCH):
                tables.append(self._batch(own, min(_BATCH, size - start), random))
                hear(len(tables[-1]))
        return np.vstack(tables)

    def _batch(self, readouts: Sequence[FinalReadout], shots: int, random: np.random.Generator) -> np.ndarray:
        circuit, tail = self._circuit, self._tail(self._axes(readouts))
        assert tail is not None
        flips = stim.FlipSimulator(
            batch_size=shots, num_qubits=circuit.num_qubits, seed=int(random.integers(2**63))
        )
        clbits, recorded = np.zeros((circuit.num_clbits, shots), bool), 0
        for stage, classical in self._stages:
            flips.do(stage)
            paulis = np.zeros((2, circuit.num_qubits, shots), bool)
            for each in classical:
                if isinstance(each, Measure):
                    levels = flips.get_measurement_flips(record_index=recorded) ^ self._reference[recorded]
                    clbits[each.writes[0]], recorded = each.record(levels, random), recorded + 1
                elif isinstance(each, _Decay):
                    levels = flips.get_measurement_flips(record_index=recorded) ^ self._reference[recorded]
                    paulis[0, each.qubits[0]] ^= levels & (random.random(shots) < each.chance)
                    recorded += 1
                else:
                    self._feed_forward([each], np.ones(shots, bool), clbits, paulis, random)
            for letter, mask in zip("XZ", paulis, strict=True):
                if mask.any():
                    flips.broadcast_pauli_errors(pauli=letter, mask=mask)
        flips.do(tail.circuit)
        is_down = flips.get_measurement_flips()[recorded:].T ^ tail.reference
        framed = [r.weights @ self._frame(q) for r, q in zip(readouts, circuit.measured, strict=True)]
        weights = np.array(framed).reshape(-1, 4)
        along = weights[np.arange(len(weights)), 1 + np.array(tail.axes, np.intp)]
        bits = random.random(is_down.shape) < np.where(is_down, weights[:, 0] - along, weights[:, 0] + along)
        return np.hstack([bits, clbits[: circuit.num_kept].T])

    def _feed_forward(
        self, operations: Sequence[Operation], chosen: np.ndarray, clbits: np.ndarray, paulis: np.ndarray,
        random: np.random.Generator,
    ) -> None:  # fmt: skip
        """Carry out `operations` in the `chosen` shots, gathering their X and Z gates in `paulis`."""
        for each in operations:
            if isinstance(each, Assignment):
                clbits[each.writes[0], chosen] = each.value(clbits)[chosen]
            elif isinstance(each, Conditional):
                is_true = each.value(clbits)
                self._feed_forward(each.if_false, chosen & ~is_true, clbits, paulis, random)
                self._feed_forward(each.if_true, chosen & is_true, clbits, paulis, random)
            elif isinstance(each, GateRun):
                letters = self._chances[each].cumsum()[:3].searchsorted(random.random(len(chosen))) * chosen
                paulis[:, each.qubits[0]] ^= [(letters == 1) | (letters == 2), letters >= 2]

    def _frame(self, qubit: int) -> np.ndarray:
        return self._frames.get(qubit, _NO_FRAME)

    def _lines_of(self, each: Operation) -> list[str]:
        if isinstance(each, GateRun):
            self._count_twirled_waits(each)
            return self._block_lines(each)
        if isinstance(each, (Measure, Reset, _Decay)):
            (qubit,) = each.qubits
            if not isinstance(each, _Decay):
                self._twirled_waits[qubit] = 0.0
            axis = self._frames.pop(qubit, _NO_FRAME)[3, 1:]
            if isinstance(each, Reset):
                return [f"R {qubit}"]
            if (index := _pauli_axis(axis)) is None:
                raise CannotSample("it is not Clifford")
            return [f"{_TO_Z[index, axis[index] > 0]} {qubit}", f"M {qubit}"]
        self._read_conditionals(each)
        return []

    def _block_lines(self, block: GateRun) -> list[str]:
        both = _transfers(block, [self._frame(qubit) for qubit in block.qubits])
        if len(block.qubits) == 1:
            self._frames[block.qubits[0]] = both[0]
            chances = _chances((both[0].T @ both[1]).diagonal())
            return [f"PAULI_CHANNEL_1({','.join(map(str, chances[1:].tolist()))}) {block.qubits[0]}"]
        first, second = block.qubits
        frames = _NO_FRAME, _NO_FRAME
        if not _is_clifford(both[0]):
            columns = both[0].T.reshape(16, 4, 4)
            of_first, of_second = columns[:, :, 1:], columns[:, 1:].mT
            frames = _axes_among(of_first.reshape(-1, 3)), _axes_among(of_second.reshape(-1, 3))
            both = np.kron(frames[1], frames[0]).T @ both
            if not _is_clifford(both[0]):
                raise CannotSample("it is not Clifford")
        self._frames[first], self._frames[second] = frames
        chances = _chances((both[0] * both[1]).sum(axis=1))
        gates = _gates_of(np.rint(both[0][:, [1, 4, 3, 12]]).astype(np.int8).tobytes()).format(first, second)
        return [gates, f"PAULI_CHANNEL_2({','.join(map(str, chances[1:].tolist()))}) {second} {first}"]

    def _read_conditionals(self, operation: Operation) -> None:
        if not isinstance(operation, Conditional):
            return
        if operation.is_loop:
            raise CannotSample("it has a while loop")
        for each in (*operation.if_false, *operation.if_true):
            if isinstance(each, GateRun) and len(each.qubits) == 1:
                frame = self._frame(each.qubits[0])
                ideal, noisy = frame.T @ _transfers(each, [frame])
                if np.abs(ideal.diagonal()).min() > 1 - _TOLERANCE**2 * 1000:
                    self._count_twirled_waits(each)
                    self._chances[each] = _chances(noisy.diagonal())
                    continue
            if not isinstance(each, Classical):
                raise CannotSample("more than Pauli gates depend on its measurements")
            self._read_conditionals(each)

    def _axes(self, readouts: Sequence[FinalReadout]) -> tuple[int | None, ...]:
        frames = (self._frame(qubit)[1:, 1:] for qubit in self._circuit.measured)
        return tuple(_pauli_axis(r.ideal_axis @ frame) for r, frame in zip(readouts, frames, strict=True))

    def _new_tail(self, axes: tuple[int | None, ...]) -> _Tail | None:
        """Measure along X, Y or Z. A qubit that is to be read along another axis is measured last.

        It is then in an eigenstate of one Pauli, the same in every shot. To measure that loses nothing.
        """
        state, measured = self._noiseless.copy(seed=0), self._circuit.measured
        chosen, bits = dict(zip(measured, axes, strict=True)), {}
        plain = {qubit: axis for qubit, axis in chosen.items() if axis is not None}
        others = [qubit for qubit in range(self._circuit.num_qubits) if None in axes and qubit not in chosen]
        for qubit in (*plain, *others, *(chosen.keys() - plain.keys())):
            axis = chosen.get(qubit, 2)
            axis = state.peek_bloch(qubit)[0] - 1 if axis is None else axis
            if axis < 0:
                return None
            state.do(stim.CircuitInstruction(_TO_Z[axis, True], [qubit]))
            chosen[qubit], bits[qubit] = axis, state.measure(qubit)
        final = [chosen[qubit] or 0 for qubit in measured]
        lines = [f"M{'XYZ'[axis]} {qubit}" for qubit, axis in zip(measured, final, strict=True)]
        reference = np.array([bits[qubit] for qubit in measured], bool)
        return _Tail(stim.Circuit("\n".join(lines)), reference, axes=final)


def _with_waits_apart(operations: Sequence[Operation]) -> Iterator[Operation]:
    for each in operations:
        if not isinstance(each, GateRun) or not any(map(_is_notable_wait, each.gates)):
            yield each
            continue
        yield from in_blocks([_Wait(g.qubits, gates=[g]) if _is_notable_wait(g) else g for g in each.gates])


def _is_notable_wait(gate: NoisyGate) -> bool:
    return gate.is_wait and gate.channel.decay[0] > _BRIEF_WAIT


def _transfers(block: GateRun, frames: list[np.ndarray]) -> np.ndarray:
    """Return the transfer matrices, without noise and with it, of the qubits' frames and then the block."""
    runs, whole = [np.broadcast_to(frame, (2, 4, 4)) for frame in frames], None
    for matrix, qubits, channel in block.gates:
        own = transfers(matrix, channel)
        if len(qubits) == 1:
            side = block.qubits.index(qubits[0])
            runs[side] = own @ runs[side]
            continue
        if qubits != block.qubits:
            own = own.reshape(2, 4, 4, 4, 4).transpose(0, 2, 1, 4, 3).reshape(2, 16, 16)
        own = own @ _side_by_side(*runs)
        whole, runs = own if whole is None else own @ whole, [np.broadcast_to(_NO_FRAME, (2, 4, 4))] * 2
    if len(runs) == 1:
        return runs[0]
    return _side_by_side(*runs) @ whole


def _side_by_side(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (second[:, :, None, :, None] * first[:, None, :, None, :]).reshape(2, 16, 16)


def _is_clifford(transfer: np.ndarray) -> bool:
    return bool(np.abs(transfer - np.rint(transfer)).max() < _TOLERANCE)


def _pauli_axis(direction: np.ndarray) -> int | None:
    sizes = [abs(part) for part in direction.tolist()]
    return sizes.index(max(sizes)) if sum(sizes) - max(sizes) < _TOLERANCE else None


def _axes_among(vectors: np.ndarray) -> np.ndarray:
    """Return a frame whose axes are the directions of `vectors`, if they are three at right angles."""
    lengths = np.linalg.norm(vectors, axis=1)
    x = vectors[lengths.argmax()] / lengths.max()
    across = vectors - np.outer(vectors @ x, x)
    y = across[np.linalg.norm(across, axis=1).argmax()]
    frame = np.eye(4)
    frame[1:, 1:] = np.array([x, y := y / np.linalg.norm(y), np.cross(x, y)]).T
    return frame


def _chances(shrinks: np.ndarray) -> np.ndarray:
    """Return each Pauli's chance in the Pauli channel that shrinks each Pauli by these factors."""
    chances = np.maximum(_TO_CHANCES[len(shrinks)] @ shrinks, 0)
    return chances / (chances.sum() + 1e-12)


@functools.cache
def _gates_of(images: bytes) -> str:
    """Return Stim's gates, on {0} and {1}, for the Clifford that takes X0, X1, Z0 and Z1 to `images`."""
    columns = np.frombuffer(images, np.int8).reshape(16, 4).T
    places = np.abs(columns).argmax(axis=1).tolist()
    paulis = [stim.PauliString([p % 4, p // 4]) * int(c[p]) for p, c in zip(places, columns, strict=True)]
    circuit = stim.Tableau.from_conjugated_generators(xs=paulis[:2], zs=paulis[2:]).to_circuit()
    return str(circuit).replace("0", "{0}").replace("1", "{1}")
