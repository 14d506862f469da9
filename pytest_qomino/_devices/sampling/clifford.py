"""Shots of a wide Clifford circuit from Stim, under the Pauli twirl of each block's noise.

The transpiler may leave gates that are Clifford only as a whole. So each qubit has a *frame*: a rotation
that is still owed to it, and that is folded into the next block. Stim holds the state without the frames.

The twirl would turn a long wait into errors that no device makes. So such a wait is drawn exactly, as
`waits.py` explains, or else the circuit is left to the exact samplers.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
from pytest_qomino._devices.sampling.waits import (
    MAX_TWIRLED_WAIT,
    Coin,
    NoiselessCircuit,
    Segment,
    Wait,
    flips_along,
)

_TOLERANCE = 1e-6
_TO_Z = {(0, True): "H", (0, False): "SQRT_Y", (1, True): "H_YZ", (1, False): "SQRT_X_DAG"}
_TO_Z |= {(2, True): "I", (2, False): "X"}
_COMMUTES = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
_TO_CHANCES = {4: _COMMUTES / 4, 16: np.kron(_COMMUTES, _COMMUTES) / 16}
_NO_FRAME = np.eye(4)
_BATCH = 4096
_BRIEF_WAIT = 1e-3  # A chance of decay like a gate's. To draw such a wait exactly is not worth a stage.
_PER_SHOT_AND_OPERATION, _PER_OPERATION = 1e-8, 1e-5
_FLIP = ("Z", "X", "X")  # For a level along Stim's X, Y or Z.


class _LoneWait(GateRun):
    """One wait that is not brief."""


class _Stage(NamedTuple):
    """What Stim runs, and then what we do ourselves: read measurements, let qubits fall, and feed forward."""

    circuit: stim.Circuit
    own: list[Operation]


class _Tail(NamedTuple):
    """Final measurements without noise: their results, and each one's axis as 0, 1 or 2."""

    bits: np.ndarray
    axes: np.ndarray


class _Plan(NamedTuple):
    """How to draw shots for one choice of final axes. `record` and `levels` are those without noise."""

    stages: list[_Stage]
    groups: Sequence[Sequence[Wait]]
    record: list[bool]
    levels: dict[Wait, bool]
    tail: _Tail


class CliffordSampler:
    """Samples one circuit. It must be Clifford, with nothing but Paulis under conditions."""

    def __init__(self, circuit: NoisyCircuit) -> None:
        self._circuit = circuit
        self._frames: dict[int, np.ndarray] = {}
        self._chances: dict[GateRun, np.ndarray] = {}  # Of I, X, Y and Z, for gates under a condition.
        self._script = [self._written(each) for each in _with_waits_apart(circuit.operations)]
        self._noiseless = NoiselessCircuit(_segments(self._script), circuit.num_qubits)
        self._stages = functools.lru_cache(maxsize=4)(self._new_stages)
        self._reference = functools.lru_cache(maxsize=4)(self._noiseless.reference)
        self._plan = functools.lru_cache(maxsize=256)(self._new_plan)

    def _written(self, each: Operation) -> tuple[Operation, list[str]]:
        """Return an operation with its lines for Stim. Those of a `Wait` depend on the plan."""
        if isinstance(each, _LoneWait):
            direction = self._frame(each.qubits[0])[3, 1:]
            if (axis := _pauli_axis(direction)) is not None:
                _, (decay,), (coherence,) = each.gates[0].channel
                is_inverted = bool(direction[axis] < 0)
                return Wait(
                    each.qubits, decay=decay, coherence=coherence, axis=axis, is_inverted=is_inverted
                ), []
        return each, self._lines_of(each)

    @functools.cached_property
    def twirled_decay(self) -> float:
        """The sum of the chances of decay that may be twirled, whatever is measured at the end."""
        return _decay_in([each for each, _ in self._script if each not in self._always_exact])

    @functools.cached_property
    def _always_exact(self) -> frozenset[Wait]:
        waits = self._noiseless.exact_waits({})
        return frozenset() if waits is None else frozenset(waits.settled).union(*waits.groups)

    def _new_plan(self, axes: tuple[int | None, ...]) -> _Plan | None:
        waits = self._noiseless.exact_waits(dict(zip(self._circuit.measured, axes, strict=True)))
        if waits is None:
            return None
        exact = frozenset(waits.settled).union(*waits.groups)
        if not self._always_exact <= exact:
            return None
        reference = self._reference(frozenset(waits.settled))
        stages, tail = self._stages(exact), self._tail(reference.state.copy(seed=0), axes)
        if stages is None or tail is None:
            return None
        levels = self._reference(exact).levels | reference.levels
        return _Plan(stages, waits.groups, reference.record, levels, tail)

    def _new_stages(self, exact: frozenset[Wait]) -> list[_Stage] | None:
        """A stage ends before anything that must follow the Pauli gates that we apply after it."""
        if _twirls_too_much([each for each, _ in self._script if each not in exact], defaultdict(float)):
            return None
        stages = []
        lines: list[str] = []
        own: list[Operation] = []
        waiting: set[int] = set()
        for each, its_lines in self._script:
            follows_condition = bool(own) and isinstance(own[-1], Classical)
            if not isinstance(each, Classical) and (follows_condition or waiting.intersection(each.qubits)):
                stages.append(_Stage(stim.Circuit("\n".join(lines)), own))
                lines, own, waiting = [], [], set()
            lines += its_lines
            if isinstance(each, (Measure, Classical)):
                own.append(each)
            elif each in exact:
                own.append(each)
                waiting.update(each.qubits)
            elif isinstance(each, Wait):
                shrinks = np.array([1.0, each.coherence, each.coherence, each.coherence])
                shrinks[1 + each.axis] = 1 - each.decay
                lines.append(_channel_line(shrinks, each.qubits))
        return [*stages, _Stage(stim.Circuit("\n".join(lines)), own)]

    def seconds(self, shots: int) -> float:
        """Return about how long `shots` take."""
        num_stages = 1 + sum(isinstance(each, (Wait, Classical)) for each, _ in self._script)
        size = len(self._script) + len(self._circuit.measured) * (1 + num_stages)
        return size * (_PER_OPERATION + shots * _PER_SHOT_AND_OPERATION)

    def can_read(self, readouts: Sequence[FinalReadout]) -> bool:
        """Tell whether long waits can be drawn exactly, and qubits on slanted axes are free of each other."""
        return self._plan(self._axes(readouts)) is not None

    def has_too_long_wait(self, readouts: Sequence[FinalReadout]) -> bool:
        """Tell whether it is a wait that stands in the way of these measurements."""
        state = self._reference(frozenset()).state.copy(seed=0)
        return not self.can_read(readouts) and self._tail(state, self._axes(readouts)) is not None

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
        circuit, plan = self._circuit, self._plan(self._axes(readouts))
        assert plan is not None
        coins: dict[Wait, Coin] = {}
        for group in plan.groups:
            coins |= dict.fromkeys(group, Coin(group, shots, random))
        flips = stim.FlipSimulator(
            batch_size=shots, num_qubits=circuit.num_qubits, seed=int(random.integers(2**63))
        )
        clbits, recorded = np.zeros((circuit.num_clbits, shots), bool), 0
        for stage in plan.stages:
            flips.do(stage.circuit)
            packed = flips_along(flips)
            paulis = np.zeros((2, circuit.num_qubits, shots), bool)
            for each in stage.own:
                if isinstance(each, Measure):
                    levels = flips.get_measurement_flips(record_index=recorded) ^ plan.record[recorded]
                    clbits[each.writes[0]], recorded = each.record(levels, random), recorded + 1
                elif isinstance(each, Wait):
                    levels = _unpacked(packed[each.axis, each.qubits[0]], shots) ^ plan.levels[each]
                    _let_decay(each, levels, coins.get(each), paulis, random)
                else:
                    self._feed_forward([each], np.ones(shots, bool), clbits, paulis, random)
            for letter, mask in zip("XZ", paulis, strict=True):
                if mask.any():
                    flips.broadcast_pauli_errors(pauli=letter, mask=mask)
        final = flips_along(flips)[plan.tail.axes, list(circuit.measured)]
        is_down = _unpacked(final, shots).T ^ plan.tail.bits
        framed = [r.weights @ self._frame(q) for r, q in zip(readouts, circuit.measured, strict=True)]
        weights = np.array(framed).reshape(-1, 4)
        along = weights[np.arange(len(weights)), 1 + plan.tail.axes]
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
            return self._block_lines(each)
        if isinstance(each, (Measure, Reset)):
            (qubit,) = each.qubits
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
            return [_channel_line((both[0].T @ both[1]).diagonal(), block.qubits)]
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
        gates = _gates_of(np.rint(both[0][:, [1, 4, 3, 12]]).astype(np.int8).tobytes()).format(first, second)
        return [gates, _channel_line((both[0] * both[1]).sum(axis=1), (second, first))]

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
                    self._chances[each] = _chances(noisy.diagonal())
                    continue
            if not isinstance(each, Classical):
                raise CannotSample("more than Pauli gates depend on its measurements")
            self._read_conditionals(each)

    def _axes(self, readouts: Sequence[FinalReadout]) -> tuple[int | None, ...]:
        frames = (self._frame(qubit)[1:, 1:] for qubit in self._circuit.measured)
        return tuple(_pauli_axis(r.ideal_axis @ frame) for r, frame in zip(readouts, frames, strict=True))

    def _tail(self, state: stim.TableauSimulator, axes: tuple[int | None, ...]) -> _Tail | None:
        """Measure along X, Y or Z. A qubit that is to be read along another axis is measured last.

        It is then in an eigenstate of one Pauli, the same in every shot. To measure that loses nothing.
        """
        measured = self._circuit.measured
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
        return _Tail(
            bits=np.array([bits[qubit] for qubit in measured], bool),
            axes=np.array([chosen[qubit] for qubit in measured], np.intp),
        )


def _decay_in(operations: Sequence[Operation]) -> float:
    total = 0.0
    for each in operations:
        if isinstance(each, Conditional):
            total += _decay_in([*each.if_false, *each.if_true])
        elif isinstance(each, Wait):
            total += each.decay
        elif isinstance(each, GateRun):
            total += sum(sum(gate.channel.decay) for gate in each.gates)
    return total


def _twirls_too_much(operations: Sequence[Operation], twirled: dict[int, float]) -> bool:
    """Add up the decay in each qubit's waits, from one measurement of it to the next."""
    for each in operations:
        if isinstance(each, (Measure, Reset)):
            twirled[each.qubits[0]] = 0.0
        elif isinstance(each, Wait):
            twirled[each.qubits[0]] += each.decay
        elif isinstance(each, GateRun):
            for gate in each.gates:
                if gate.is_wait:
                    twirled[gate.qubits[0]] += gate.channel.decay[0]
        elif isinstance(each, Conditional) and _twirls_too_much([*each.if_false, *each.if_true], twirled):
            return True
        if any(twirled[qubit] > MAX_TWIRLED_WAIT for qubit in each.qubits):
            return True
    return False


def _let_decay(
    wait: Wait, levels: np.ndarray, coin: Coin | None, paulis: np.ndarray, random: np.random.Generator
) -> None:
    """Add to `paulis` what an exact wait does. A settled level has no `coin`, and loses all coherence."""
    (qubit,) = wait.qubits
    if coin is None:
        _add_pauli(paulis, _FLIP[wait.axis], qubit, levels & (random.random(len(levels)) < wait.decay))
        _add_pauli(paulis, "XYZ"[wait.axis], qubit, random.random(len(levels)) < 0.5)
        return
    _add_pauli(paulis, _FLIP[wait.axis], qubit, coin.falls(wait, levels))
    if wait is coin.last:
        _add_pauli(paulis, "XYZ"[wait.axis], qubit, coin.phase_flips())


def _segments(script: Sequence[tuple[Operation, list[str]]]) -> list[Segment]:
    segments = []
    lines: list[str] = []
    for each, its_lines in script:
        lines += [line for line in its_lines if not line.startswith("PAULI_CHANNEL")]
        if isinstance(each, Wait):
            segments.append(Segment(stim.Circuit("\n".join(lines)), each))
            lines = []
    return [*segments, Segment(stim.Circuit("\n".join(lines)), None)]


def _channel_line(shrinks: np.ndarray, qubits: Sequence[int]) -> str:
    chances = ",".join(map(str, _chances(shrinks)[1:].tolist()))
    return f"PAULI_CHANNEL_{len(qubits)}({chances}) {' '.join(map(str, qubits))}"


def _unpacked(packed: np.ndarray, shots: int) -> np.ndarray:
    return np.unpackbits(packed, axis=-1, count=shots, bitorder="little").view(bool)


def _add_pauli(paulis: np.ndarray, letter: str, qubit: int, chosen: np.ndarray) -> None:
    """Add a Pauli gate in the `chosen` shots to `paulis`, the X and Z gates by qubit and by shot."""
    if letter != "Z":
        paulis[0, qubit] ^= chosen
    if letter != "X":
        paulis[1, qubit] ^= chosen


def _with_waits_apart(operations: Sequence[Operation]) -> Iterator[Operation]:
    for each in operations:
        if not isinstance(each, GateRun) or not any(map(_is_notable_wait, each.gates)):
            yield each
            continue
        apart = [_LoneWait(g.qubits, gates=[g]) if _is_notable_wait(g) else g for g in each.gates]
        yield from in_blocks(apart)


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
