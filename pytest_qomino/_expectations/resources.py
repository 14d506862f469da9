"""`Resources`."""

from dataclasses import dataclass, fields

from qiskit import QuantumCircuit
from qiskit.transpiler.passes import Unroll3qOrMore

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.program import IDLING, count_two_qubit_gates
from pytest_qomino._core.errors import UsageError, is_whole, shown
from pytest_qomino._core.settings import NAMES
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._oracles.result import Result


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
            if value is not None and not is_whole(value):
                raise UsageError(f"Resources got {name}={shown(value)}. Give a whole number from 0.")


class ResourcesAssertion(Assertion, kind=Resources):
    """Counting takes no simulation and no shots."""

    idle_settings = tuple(set(NAMES) - {"backend", "optimization_level", "readout"})

    def read(self, expected: Resources) -> None:
        self._limits = {"depth": expected.max_depth, "two-qubit gates": expected.max_two_qubit_gates}
        if self.case.initial is not None or self.case.qubits is not None:
            raise UsageError(
                "Resources is about the whole circuit, whatever its input. Leave initial and qubits out."
            )

    def exact(self) -> Result:
        program, device = self.case.program, self.case.device
        if device is None or not program.num_qubits:
            circuit = Unroll3qOrMore()(program.body)
        else:
            experiment = self.case.experiment(list(program.final_measurements.values()))
            circuit = device.compiler.compile(experiment, self.settings.optimization_level).circuit
        used = {"depth": _depth(circuit), "two-qubit gates": count_two_qubit_gates(circuit)}
        limits = {name: limit for name, limit in self._limits.items() if limit is not None}
        figures = "; ".join(
            f"{name} {used[name]}, {'within' if used[name] <= limit else 'over'} the limit of {limit}"
            for name, limit in limits.items()
        )
        start = "the circuit" + ("" if device is None else f", compiled for {device.name},")
        if all(used[name] <= limit for name, limit in limits.items()):
            return Result("pass", f"{start} fits: {figures}.")
        return Result("bug", f"{start} is too large: {figures}.")


def _depth(circuit: QuantumCircuit) -> int:
    """A control-flow instruction is as deep as its deepest block."""
    reached: dict[object, int] = {}
    for instruction in circuit.data:
        if instruction.name not in IDLING and instruction.qubits:
            bits = (*instruction.qubits, *instruction.clbits)
            own = max(map(_depth, blocks_of(instruction)), default=1)
            reached.update(dict.fromkeys(bits, own + max(reached.get(bit, 0) for bit in bits)))
    return max(reached.values(), default=0)
