"""When each instruction of a compiled circuit runs, and so when its qubits wait.

Every instruction starts as late as it can. A qubit is *asleep* until its first gate and after a reset: it is
then 0, which neither decays nor feels a neighbour. Both sides of a branch take as long as the longer one.
A loop that ends on a condition holds up every qubit, so all of them wait inside it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, ClassicalRegister, Delay, Instruction, Qubit
from qiskit.circuit.library import CPhaseGate

from pytest_qomino._circuits.blocks import JUMPS, LOOPS, blocks_of
from pytest_qomino._circuits.classical import resources
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._devices.forecast import Qubits
from pytest_qomino._devices.noise.loop_rounds import is_open_loop, usual_rounds

CROSSTALK = "qomino_zz"
"""The label of a gate that stands for ZZ between two neighbours. It has no noise of its own."""

READ = Instruction("qomino_read", 1, 0, [])
"""Stands for a final measurement. The schedule gives it its time, and leaves it out with later delays."""

Couplings = Mapping[int, Mapping[int, float]]
"""For each qubit and each neighbour, the hertz by which the one's 1 shifts the other's frequency."""

_NO_TIME = 1e-13  # Seconds. Sums of the same durations in another order differ by less.


class _Slot(NamedTuple):
    instruction: CircuitInstruction
    wires: Qubits
    seconds: float


class Schedule:
    """A circuit with its waits written out. `seconds` gives the duration of an instruction on some qubits.

    Attributes:
        circuit: It has a delay for each wait, and a labelled gate wherever neighbours have waited together.
        waited: For each qubit, the seconds in which it does nothing, asleep or not, outside its own delays.
        turned: For each pair of neighbours, the sum of the angles of those gates.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        seconds: Callable[[CircuitInstruction, Qubits], float],
        couplings: Couplings,
    ) -> None:
        self._seconds, self._couplings = seconds, couplings
        self.waited: dict[int, float] = defaultdict(float)
        self.turned: dict[Qubits, float] = defaultdict(float)
        self.circuit, _ = self._block(circuit, tuple(range(circuit.num_qubits)), rounds=1, is_inner=False)

    def _block(
        self, circuit: QuantumCircuit, wires: Qubits, *, rounds: int, is_inner: bool
    ) -> tuple[QuantumCircuit, float]:
        """Return a block with its waits, and its duration. All qubits of an inner one start awake."""
        wire_of = dict(zip(circuit.qubits, wires, strict=True))
        used = dict.fromkeys(circuit.qubits if is_inner else ())
        slots = []
        for instruction in circuit.data:
            if not instruction.is_standard_gate() and _holds_up_all(instruction):
                instruction = _widened(instruction, [q for q in used if q not in instruction.qubits])
            on = tuple([wire_of[qubit] for qubit in instruction.qubits])
            slots.append(self._slot(instruction, on, rounds))
            if instruction.name not in IDLING:
                used.update(dict.fromkeys(instruction.qubits))
        starts, duration = _latest_starts(slots)
        timed = list(zip(starts, slots, strict=True))
        if self._couplings:  # Neighbours meet in time, though no instruction orders them.
            timed.sort(key=lambda pair: pair[0])
        writer = _Writer(circuit, wires, self._couplings, awake=wires if is_inner else ())
        idle = {wire_of[qubit]: duration for qubit in used}
        for start, slot in timed:
            writer.write(slot, start)
            for wire in slot.wires:
                if wire in idle:
                    idle[wire] -= slot.seconds
        writer.catch_up(wires, duration, ends_wait=True)
        for wire, seconds in idle.items():
            self.waited[wire] += rounds * max(0.0, seconds)
        for link, angle in writer.turned.items():
            self.turned[link] += rounds * angle
        return writer.circuit, duration

    def _slot(self, instruction: CircuitInstruction, wires: Qubits, rounds: int) -> _Slot:
        if not (blocks := list(blocks_of(instruction))):
            return _Slot(instruction, wires, self._seconds(instruction, wires))
        own_rounds = usual_rounds(instruction)
        timed = [self._block(block, wires, rounds=rounds * own_rounds, is_inner=True) for block in blocks]
        if instruction.name == "if_else" and len(blocks) == 1:
            timed.append((QuantumCircuit(list(blocks[0].qubits), list(blocks[0].clbits)), 0.0))
        longest = max((duration for _, duration in timed), default=0.0)
        for block, duration in timed:
            for qubit, wire in zip(block.qubits, wires, strict=True):
                if longest - duration > _NO_TIME:
                    append(block, CircuitInstruction(Delay(longest - duration, "s"), (qubit,)))
                    self.waited[wire] += rounds * (longest - duration)
        operation = instruction.operation.replace_blocks([block for block, _ in timed])
        if instruction.name == "for_loop" and not is_open_loop(instruction):
            own_rounds = len(operation.params[0])
        return _Slot(instruction.replace(operation=operation), wires, longest * own_rounds)


class _Writer:
    """Copies instructions, each after the waits that end at its start."""

    def __init__(self, frame: QuantumCircuit, wires: Qubits, couplings: Couplings, awake: Qubits) -> None:
        self.circuit = frame.copy_empty_like()
        self.turned: dict[Qubits, float] = defaultdict(float)
        self._qubit_of = dict(zip(wires, frame.qubits, strict=True))
        self._couplings = couplings
        self._read: set[int] = set()
        self._idle_since = dict.fromkeys(awake, 0.0)  # Both hold only the qubits that are awake.
        self._written_until = dict.fromkeys(awake, 0.0)

    def write(self, slot: _Slot, start: float) -> None:
        name, end = slot.instruction.name, start + slot.seconds
        self.catch_up(slot.wires, start, ends_wait=name not in IDLING)
        if name == READ.name:
            self._read.update(slot.wires)
        elif name != "delay" or slot.wires[0] not in self._read:
            append(self.circuit, slot.instruction)
        for wire in slot.wires:
            if name in ("reset", READ.name):
                self._idle_since.pop(wire, None)
                self._written_until.pop(wire, None)
            elif name not in IDLING:
                self._idle_since[wire] = self._written_until[wire] = end
            elif wire in self._written_until:
                self._written_until[wire] = end

    def catch_up(self, wires: Qubits, now: float, *, ends_wait: bool) -> None:
        """Write the waits of these wires up to `now`."""
        for wire in wires:
            if wire not in self._idle_since:
                continue
            if ends_wait and now - self._idle_since[wire] > _NO_TIME:
                self._write_crosstalk(wire, now)
            if (seconds := now - self._written_until[wire]) > _NO_TIME:
                append(self.circuit, CircuitInstruction(Delay(seconds, "s"), (self._qubit_of[wire],)))
                self._written_until[wire] = now

    def _write_crosstalk(self, wire: int, now: float) -> None:
        for neighbour, hertz in self._couplings.get(wire, {}).items():
            seconds = now - max(self._idle_since[wire], self._idle_since.get(neighbour, math.inf))
            if seconds > _NO_TIME:
                angle = -2 * math.pi * hertz * seconds
                pair = (self._qubit_of[wire], self._qubit_of[neighbour])
                append(self.circuit, CircuitInstruction(CPhaseGate(angle, label=CROSSTALK), pair))
                self.turned[min(wire, neighbour), max(wire, neighbour)] += abs(angle)
        self._idle_since[wire] = now


def _latest_starts(slots: Sequence[_Slot]) -> tuple[list[float], float]:
    """Return when each slot starts, and when the last ends."""
    ahead: dict[Hashable, float] = {}  # By qubit, clbit or variable: the time from its next use to the end.
    leads = []
    for instruction, wires, seconds in reversed(slots):
        held = wires if instruction.is_standard_gate() else (*wires, *_classical(instruction))
        leads.append(lead := max([ahead.get(one, 0.0) for one in held], default=0.0) + seconds)
        for one in held:
            ahead[one] = lead
    duration = max(leads, default=0.0)
    return [duration - lead for lead in reversed(leads)], duration


def _classical(instruction: CircuitInstruction) -> list[Any]:
    """Return the clbits and variables that an instruction reads or writes."""
    held: list[Any] = list(instruction.clbits)
    if instruction.is_control_flow() or instruction.name == "store":
        for one in resources(instruction.operation):
            held += list(one) if isinstance(one, ClassicalRegister) else [one]
        held += [variable for block in blocks_of(instruction) for variable in block.iter_captured_vars()]
    return held


def _holds_up_all(instruction: CircuitInstruction) -> bool:
    """Tell whether its duration is known only once it has run."""
    inner = (one for block in blocks_of(instruction) for one, _ in walk(block))
    return any(
        one.name in JUMPS or (one.name in LOOPS and is_open_loop(one)) for one in (instruction, *inner)
    )


def _widened(instruction: CircuitInstruction, others: Sequence[Qubit]) -> CircuitInstruction:
    qubits = (*instruction.qubits, *others)
    if instruction.name in JUMPS:
        jump = type(instruction.operation)(len(qubits), len(instruction.clbits))
        return CircuitInstruction(jump, qubits, instruction.clbits)
    blocks = [block.copy() for block in blocks_of(instruction)]
    for block in blocks:
        block.add_bits([Qubit() for _ in others])
    return CircuitInstruction(instruction.operation.replace_blocks(blocks), qubits, instruction.clbits)
