"""Measure whether the qubits of a circuit keep a 1 for as long as the circuit needs them.

Folding cannot show that: a qubit that has decayed reads 0 after one run as after three, as without noise.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Z_BASIS, Compiled, flipped
from pytest_qomino._devices.forecast import Qubits
from pytest_qomino._devices.noise.loop_rounds import usual_rounds
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._oracles.folding import delay_of
from pytest_qomino._oracles.runner import Measurement, Plan, Runner

SURVIVAL_SHOTS = 256
_MAX_QUBITS = 12
_USUAL_T1 = 100e-6  # Seconds, for a qubit that states none.


def waiting_ones(circuits: Iterable[Compiled], device: Device, least: float) -> Compiled | None:
    """Return a circuit in which qubits only hold a 1, each for as long as one of `circuits` needs it.

    It takes those that are needed for over `least` times their T1, the worst first. There may be none.
    """
    target = device.compiler.target
    stated, seconds = TargetErrors(target), defaultdict[int, float](float)
    for compiled in circuits:
        for qubit, time in _times_needed(compiled, stated):
            seconds[qubit] = max(seconds[qubit], time)
    t1 = {qubit: stated.lifetimes(qubit)[0] for qubit in seconds}
    spans = {q: time / (_USUAL_T1 if t1[q] == math.inf else t1[q]) for q, time in seconds.items()}
    qubits = sorted((q for q in spans if spans[q] > least), key=lambda q: -spans[q])[:_MAX_QUBITS]
    if not qubits or "delay" not in target:
        return None
    circuit = QuantumCircuit(list(compiled.circuit.qubits), *compiled.circuit.qregs)
    for qubit in qubits:
        flip, wait = device.compiler.native(flipped(Z_BASIS)), delay_of(seconds[qubit], target)
        for instruction in [*flip, CircuitInstruction(wait)]:
            append(circuit, instruction.replace(qubits=(circuit.qubits[qubit],)))
    return Compiled(
        circuit=circuit, measured=tuple(qubits), keeps_clbits=False, num_two_qubit_gates=0, forecast=None
    )


def least_survival(runner: Runner, waiting: Compiled) -> Plan[tuple[float, int]]:
    """Return the share of shots in which the worst qubit still reads 1, and that qubit."""
    (counts,) = yield from runner.twirled([Measurement(waiting, SURVIVAL_SHOTS, num_masks=2)])
    return min(
        (sum(count for bits, count in counts.items() if bits >> place & 1) / counts.total(), qubit)
        for place, qubit in enumerate(waiting.measured)
    )


def _times_needed(compiled: Compiled, stated: TargetErrors) -> Iterator[tuple[int, float]]:
    """Yield the seconds from each gate on a qubit to its last use that bears on a measurement."""
    ahead: dict[int, float] = defaultdict(float)  # Both count back from the circuit's end.
    last_use = dict.fromkeys(compiled.measured, 0.0)
    for instruction, qubits in _backwards(compiled.circuit, tuple(range(compiled.circuit.num_qubits))):
        end = max([ahead[qubit] for qubit in qubits], default=0.0)
        start = end + stated.seconds(instruction, qubits)
        ahead.update(dict.fromkeys(qubits, start))
        if instruction.name == "reset":
            last_use.pop(qubits[0], None)
        elif instruction.name not in IDLING and (instruction.clbits or last_use.keys() & qubits):
            yield from ((qubit, end - last_use.setdefault(qubit, end)) for qubit in qubits)


def _backwards(circuit: QuantumCircuit, wires: Qubits) -> Iterator[tuple[CircuitInstruction, Qubits]]:
    """Every branch is taken, and a loop runs its usual rounds."""
    wire_of = dict(zip(circuit.qubits, wires, strict=True))
    for instruction in reversed(circuit.data):
        qubits = tuple([wire_of[qubit] for qubit in instruction.qubits])
        if not (blocks := blocks_of(instruction)):
            yield instruction, qubits
        for block in blocks:
            yield from list(_backwards(block, qubits)) * usual_rounds(instruction)
