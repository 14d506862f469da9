"""The circuits of a control: a compiled circuit with three times its noise, and one with nothing but readout.

Each stretch of gates G is *folded* into G, its inverse, and G again. The *twirl* carries a random Pauli along
with the state. It uses the same pulses, but their coherent errors then no longer add up or cancel.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, CircuitInstruction, ClassicalRegister, Delay, Gate, Measure, Qubit
from qiskit.circuit.library import RZGate
from qiskit.transpiler import Target

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.classical import resources
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._circuits.stretches import has_stretch, with_new_stretches
from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.stated_errors import TargetErrors

Paulis = tuple[int, ...]
"""A Pauli on each qubit of a gate. It is the sum of `_X` and `_Z`, each if it has that part."""

_X, _Z = 1, 2
_MATRICES = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[1, 0], [0, -1]], [[0, -1], [1, 0]]])
_ANGLES = {_X: (math.pi, 0.0, math.pi), _Z: (0.0, 0.0, math.pi), _X + _Z: (math.pi, 0.0, 0.0)}
_NO_TIME = 1e-13  # Seconds. Sums of the same durations in another order differ by less.


class Folder:
    """Makes the circuits of the controls of `compiled`."""

    def __init__(self, compiled: Compiled, device: Device, random: np.random.Generator) -> None:
        self._compiled, self._compiler, self._random = compiled, device.compiler, random
        may_be_coherent = not device.is_trusted or compiled.forecast is None or compiled.forecast.rotation > 0
        has_free_z = "rz" in self._compiler.operation_names  # It takes no pulse.
        self._twirls = may_be_coherent and has_free_z and not compiled.is_as_given
        self._decays_in_waits = not device.is_trusted  # On a simulator, only a delay is a wait.
        self._thrice: Compiled | None = None
        circuit = compiled.circuit
        self._wire_of = {circuit.qubits[wire]: wire for wire in sorted(busy_wires(circuit))}

    def once(self) -> Compiled:
        """Return the circuit under a new twirl, where one is due. One that runs as given is never twirled."""
        if not self._twirls:
            return self._compiled
        return self._with(self._block(self._compiled.circuit, is_folded=False))

    def thrice(self) -> Compiled:
        """Return the folded circuit under a new twirl. Measurements and resets come three times too."""
        if self._twirls or self._thrice is None:
            self._thrice = self._with(self._block(self._compiled.circuit, is_folded=True))
        return self._thrice

    def blank(self) -> Compiled:
        """Return the measurements alone, so that every bit should read 0."""
        circuit = self._compiled.circuit
        blank = QuantumCircuit(list(circuit.qubits), *circuit.qregs, list(circuit.clbits), *circuit.cregs)
        if self._compiled.keeps_clbits:
            last = {one.clbits[0]: wires[0] for one, wires in walk(circuit) if one.name == "measure"}
            for clbit in filter(last.__contains__, circuit.clbits):
                append(blank, CircuitInstruction(Measure(), (circuit.qubits[last[clbit]],), (clbit,)))
        return self._with(blank)

    def lasting_gate(self) -> str | None:
        """Return the name of a gate that the device's gates cannot undo. Then nothing can be folded."""
        gates = (one for one, _ in walk(self._compiled.circuit) if _is_gate(one))
        return next((gate.name for gate in gates if not self._inverse(gate)), None)

    def num_fed_forward(self) -> int:
        """Return how many measurements steer the circuit. Folding does not make their misreads likelier."""
        instructions = [one for one, _ in walk(self._compiled.circuit) if not one.is_standard_gate()]
        read: set[object] = set()
        for one in instructions:
            for resource in resources(one.operation):
                read.update(resource if isinstance(resource, ClassicalRegister) else [resource])
        return sum(one.name == "measure" and one.clbits[0] in read for one in instructions)

    def _with(self, circuit: QuantumCircuit) -> Compiled:
        return replace(self._compiled, circuit=circuit, experiment=None, cone=None, cache={})

    def _block(self, circuit: QuantumCircuit, *, is_folded: bool) -> QuantumCircuit:
        result, is_outermost = _frame_of(circuit), circuit is self._compiled.circuit
        fence = self._barrier(list(self._wire_of) if is_outermost else circuit.qubits)

        def fenced(gates: list[CircuitInstruction]) -> list[CircuitInstruction]:
            """IBM refuses a stretch on both sides of a barrier."""
            return [*with_new_stretches(gates, result), *fence]

        for is_gates, stage in _stages(circuit):
            if not is_gates:
                written = [one for own in stage for one in self._repeated(own, is_folded=is_folded)]
            elif not is_folded:
                written = fenced(self._twirled(stage))
            else:
                back = self._twirled([one for gate in reversed(stage) for one in self._inverse(gate)])
                back = self._early(back) if is_outermost else back
                written = [*fenced(self._twirled(stage)), *fenced(back), *fenced(self._twirled(stage))]
            for instruction in written:
                append(result, instruction)
        return result

    @staticmethod
    def _barrier(qubits: Sequence[Qubit]) -> list[CircuitInstruction]:
        return [CircuitInstruction(Barrier(len(qubits)), qubits)] if qubits else []

    def _repeated(self, instruction: CircuitInstruction, *, is_folded: bool) -> list[CircuitInstruction]:
        if blocks := blocks_of(instruction):
            inner = [self._block(block, is_folded=is_folded) for block in blocks]
            return [instruction.replace(operation=instruction.operation.replace_blocks(inner))]
        return [instruction] * (3 if is_folded and instruction.name in ("measure", "reset") else 1)

    def _inverse(self, gate: CircuitInstruction) -> list[CircuitInstruction]:
        """Most gates are their own inverse, or become it between two Paulis, as SX does between two Z."""
        if gate.name in IDLING:
            return [gate]
        if gate.params and len(gate.qubits) == 1 and (inverse := gate.operation.inverse()).name == gate.name:
            return [gate.replace(operation=inverse, params=inverse.params)]
        if gate.matrix is None or (paulis := _inverting(gate.matrix.tobytes(), len(gate.qubits))) is None:
            return []
        around = [one for pair in zip(paulis, gate.qubits, strict=True) for one in self._pauli(*pair)]
        return [*around, gate, *around]

    def _pauli(self, pauli: int, qubit: Qubit) -> list[CircuitInstruction]:
        if not pauli:
            return []
        return [gate.replace(qubits=(qubit,)) for gate in self._compiler.native(_ANGLES[pauli])]

    def _twirled(self, gates: Sequence[CircuitInstruction]) -> list[CircuitInstruction]:
        """Add a Z at random before each pulse, carry it through later gates, and undo it at the end."""
        if not self._twirls:
            return list(gates)
        last = {qubit: i for i, gate in enumerate(gates) if gate.name not in IDLING for qubit in gate.qubits}
        carried: dict[Qubit, int] = defaultdict(int)
        coins = iter(self._random.integers(2, size=sum(len(gate.qubits) for gate in gates)).tolist())
        result: list[CircuitInstruction] = []
        for index, gate in enumerate(gates):
            qubits = gate.qubits
            if gate.name == "rz":
                angle = -gate.params[0] if carried[qubits[0]] & _X else gate.params[0]
                gate = CircuitInstruction(RZGate(angle), qubits)
            elif gate.name not in IDLING:
                for qubit in qubits:
                    if next(coins):
                        result += self._pauli(_Z, qubit)
                        carried[qubit] ^= _Z
                before = tuple(carried[qubit] for qubit in qubits)
                after = None if gate.matrix is None else _carried(gate.matrix.tobytes(), before)
                if after is None:
                    result += [one for qubit in qubits for one in self._pauli(carried.pop(qubit), qubit)]
                else:
                    carried.update(zip(qubits, after, strict=True))
            result.append(gate)
            for qubit in qubits:
                if last.get(qubit) == index:
                    result += self._pauli(carried.pop(qubit, 0), qubit)
        return result

    def _early(self, gates: list[CircuitInstruction]) -> list[CircuitInstruction]:
        """Add delays that start each gate as early as it can.

        A device starts gates as late as it can. So this makes the way back mirror the way there.
        """
        target = self._compiler.target
        if not self._decays_in_waits or "delay" not in target or any(map(has_stretch, gates)):
            return gates
        clock, durations = dict.fromkeys(self._wire_of, 0.0), TargetErrors(target)
        result = []
        for gate in [*gates, *self._barrier(list(clock))]:
            qubits = [qubit for qubit in gate.qubits if qubit in clock]
            start = max([clock[qubit] for qubit in qubits], default=0.0)
            waiting = (qubit for qubit in qubits if start - clock[qubit] > _NO_TIME)
            result += [CircuitInstruction(delay_of(start - clock[q], target), (q,)) for q in waiting]
            result.append(gate)
            wires = tuple([self._wire_of[qubit] for qubit in qubits])
            clock.update(dict.fromkeys(qubits, start + durations.seconds(gate, wires)))
        return result[:-1]


def delay_of(seconds: float, target: Target) -> Delay:
    """Return a delay of about that length, after which a pulse or a measurement may start."""
    if not target.dt:
        return Delay(seconds, "s")
    step = math.lcm(target.pulse_alignment or 1, target.acquire_alignment or 1)
    return Delay(step * round(seconds / target.dt / step))


def _frame_of(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return its bits and variables, without its stretches."""
    frame = circuit.copy_empty_like(vars_mode="drop")
    for variable in circuit.iter_declared_vars():
        frame.add_uninitialized_var(variable)
    for variable in circuit.iter_captured_vars():
        frame.add_capture(variable)
    return frame


def _is_gate(one: CircuitInstruction) -> bool:
    return one.is_standard_gate() or one.name in IDLING or isinstance(one.operation, Gate)


def _stages(circuit: QuantumCircuit) -> Iterator[tuple[bool, list[CircuitInstruction]]]:
    """Yield gates and other instructions in turn, in as few stages as can be. The others keep their order."""
    stages: dict[int, list[CircuitInstruction]] = defaultdict(list)  # Those of gates have even numbers.
    reached: dict[Qubit | None, int] = {}
    for one in circuit.data:
        is_gate = _is_gate(one)
        held = one.qubits if is_gate else (*one.qubits, None)
        number = max([reached.get(qubit, 0) for qubit in held], default=0)
        number += number % 2 == is_gate
        reached.update(dict.fromkeys(held, number))
        stages[number].append(one)
    for number in sorted(stages):
        yield number % 2 == 0, stages[number]


def _all_paulis(width: int) -> Iterator[tuple[Paulis, np.ndarray]]:
    """Those without X come first, since they take no pulse."""
    for paulis in sorted(itertools.product(range(4), repeat=width), key=lambda own: sum(p & _X for p in own)):
        yield paulis, _matrix(paulis)


def _matrix(paulis: Paulis) -> np.ndarray:
    return functools.reduce(np.kron, _MATRICES[list(reversed(paulis))])


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(abs(np.vdot(first, second)) > len(first) * (1 - 1e-12))


@functools.lru_cache(maxsize=4096)
def _inverting(entries: bytes, width: int) -> Paulis | None:
    """Return Paulis between which the gate of this matrix is its inverse, up to a phase."""
    gate = np.frombuffer(entries, complex).reshape(2**width, -1)
    return next((paulis for paulis, p in _all_paulis(width) if _is_same(p @ gate @ p, gate.conj().T)), None)


@functools.lru_cache(maxsize=4096)
def _carried(entries: bytes, before: Paulis) -> Paulis | None:
    """Return the Paulis after the gate of this matrix that do the same as those `before` it."""
    gate = np.frombuffer(entries, complex).reshape(2 ** len(before), -1)
    after = gate @ _matrix(before) @ gate.conj().T
    return next((paulis for paulis, p in _all_paulis(len(before)) if _is_same(p, after)), None)
