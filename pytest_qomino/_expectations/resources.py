"""`Resources`."""

import numbers
from dataclasses import dataclass, fields

from qiskit import QuantumCircuit
from qiskit.transpiler.passes import Unroll3qOrMore

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.program import IDLING, count_two_qubit_gates
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._expectations.claim import ExactResult, Subject


@dataclass(frozen=True, kw_only=True)
class Resources:
    """The circuit fits these limits: as compiled for the backend, or with none, in one- and two-qubit gates.

    Final measurements, barriers and delays do not count.

    Attributes:
        max_depth: The longest chain of instructions.
        max_two_qubit_gates: Their number, in every branch.
    """

    max_depth: int | None = None
    max_two_qubit_gates: int | None = None

    def __post_init__(self) -> None:
        limits = {limit.name: getattr(self, limit.name) for limit in fields(self)}
        if all(value is None for value in limits.values()):
            raise UsageError(
                "Resources() has no limit, so it could not fail. Give max_depth or max_two_qubit_gates."
            )
        for name, value in limits.items():
            if value is not None and (
                isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 0
            ):
                raise UsageError(f"Resources got {name}={shown(value)}. Give a whole number from 0.")


def judge_resources(
    subject: Subject, expected: Resources, device: Device | None, settings: Settings
) -> ExactResult:
    """Count; this takes no simulation and no shots."""
    if subject.has_initial or subject.qubits is not None:
        raise UsageError(
            "Resources is about the whole circuit, whatever its input. Leave initial and qubits out."
        )
    if device is None or not subject.program.num_qubits:
        circuit = Unroll3qOrMore()(subject.program.body)
    else:
        measured = list(subject.program.final_measurements.values())
        experiment = Experiment.around(subject.program, None, None, measured)
        circuit = device.compiler.compile(experiment, settings.optimization_level).circuit
    used = {
        "depth": (_depth(circuit), expected.max_depth),
        "two-qubit gates": (count_two_qubit_gates(circuit), expected.max_two_qubit_gates),
    }
    limited = {name: (count, limit) for name, (count, limit) in used.items() if limit is not None}
    passed = all(count <= limit for count, limit in limited.values())
    figures = "; ".join(
        f"{name} {count}, {'within' if count <= limit else 'over'} the limit of {limit}"
        for name, (count, limit) in limited.items()
    )
    where = "" if device is None else f", compiled for {device.name},"
    return ExactResult(
        passed=passed, reason=f"the circuit{where} {'fits' if passed else 'is too large'}: {figures}."
    )


def _depth(circuit: QuantumCircuit) -> int:
    """A control-flow instruction is as deep as its deepest block."""
    reached: dict[object, int] = {}
    for instruction in circuit.data:
        if instruction.name not in IDLING and instruction.qubits:
            bits = (*instruction.qubits, *instruction.clbits)
            own = max(map(_depth, blocks_of(instruction)), default=1)
            reached.update(dict.fromkeys(bits, own + max(reached.get(bit, 0) for bit in bits)))
    return max(reached.values(), default=0)
