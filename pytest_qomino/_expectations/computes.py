"""`Computes`."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self, SupportsFloat, SupportsIndex

from qiskit import QuantumCircuit

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.fault_lines import blames
from pytest_qomino._assertions.fault_words import dirty_wires, fault_text, gate_texts, listed
from pytest_qomino._assertions.registers import Registers, argument_names, on_all_arguments
from pytest_qomino._boolean.comparing import Task
from pytest_qomino._boolean.faults import Fault, WrongOutput, WrongPhase
from pytest_qomino._boolean.locating import sparse_inputs
from pytest_qomino._boolean.sampling import sample
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.arguments import QubitsLike
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._diagnosis.ancillas import last_gates
from pytest_qomino._exact.steps import Event, count_gates
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Tolerance
from pytest_qomino._questions.functions import Computation, ComputesFunction, RightOnSome
from pytest_qomino._questions.planner import ask
from pytest_qomino._states.state import Placed, State

_INPUTS_FOR_A_DEVICE = _TELLING_INPUTS = 512
_GATE_COST = 5  # Of a run on those inputs, in microseconds.
_MAX_BITS_IN_FULL = 20


@dataclass(frozen=True, eq=False)
class Computes:
    """The circuit computes `function` on every input, and so in superposition too.

    Each argument that `function` does not return must end unchanged. Every other qubit starts and ends in 0.

    Attributes:
        function: Its arguments name registers, and get integers, the first qubit lowest. It returns a dict of
            the registers that change. One that it returns but does not take starts in 0.
        where: Takes any of those arguments, and tells whether the input counts.
        phase: Takes any of them, and gives the phase in radians. One that all inputs share is ignored.
        registers: Qubits by name, besides the circuit's own quantum registers.
        dirty: Qubits that start in anything, and must end as they started.
        garbage: Qubits that may end in anything. With any, phases cannot be checked.

    Examples:
        >>> from qiskit.synthesis import adder_ripple_c04
        >>> from pytest_qomino import Computes, check
        >>> adder = adder_ripple_c04(64, kind="fixed")
        >>> check(adder, Computes(lambda a, b: {"b": (a + b) % 2**64})).proved
        True
        >>> check(adder, Computes(lambda a, b: {"b": a ^ b})).counterexample
        {'a': 1, 'b': 1}
    """

    function: Callable[..., Mapping[str, SupportsIndex]]
    _: KW_ONLY
    where: Callable[..., object] | None = None
    phase: Callable[..., SupportsFloat] | None = None
    registers: Mapping[str, QubitsLike] | None = None
    dirty: QubitsLike = ()
    garbage: QubitsLike = ()

    def __post_init__(self) -> None:
        for role, given in (("function", self.function), ("where", self.where), ("phase", self.phase)):
            if not callable(given) and (given is not None or role == "function"):
                raise UsageError(
                    f"Computes got {role}={shown(given)}. Give a function of the registers' values."
                )
        if self.registers is not None and not isinstance(self.registers, Mapping):
            raise UsageError(
                f'Computes got registers={shown(self.registers)}. Give a dict, as in {{"a": [0, 1]}}.'
            )


class ComputesAssertion(Assertion, kind=Computes):
    """On each admitted input, and each superposition of them, the output reaches `min_fidelity`."""

    idle_settings = ("atol", "global_phase")
    _fault: Fault | None = None
    _first_fault: Fault | None = None  # That of the program which this one is an edit of.

    def read(self, expected: Computes) -> None:
        self._refuse_initial(expected)
        self._telling: list[int] = []
        program = self.case.program
        if self.case.qubits not in (None, tuple(range(program.num_qubits))):
            raise UsageError("Computes names its own qubits. Leave qubits= out, and give registers=.")
        registers = Registers(program, expected.registers or {}, expected.dirty, expected.garbage)
        names = argument_names(expected.function, "The function", registers.names)
        arguments = {name: registers.taken(name) for name in names}
        self._specification = Specification(
            num_qubits=program.num_qubits,
            arguments=arguments,
            function=on_all_arguments(expected.function, "The function", names),
            where=expected.where and on_all_arguments(expected.where, "where", names),
            phase=expected.phase and on_all_arguments(expected.phase, "phase", names),
            qubits_named=registers.returned,
            dirty=registers.dirty,
            garbage=frozenset(registers.garbage),
            originals=(expected.function, expected.where, expected.phase),
        )
        if len(registers.garbage) == program.num_qubits:
            raise UsageError("garbage= names every qubit, so nothing would be checked. Name fewer.")
        if expected.phase is not None and registers.garbage:
            raise UsageError(
                "With garbage=, phases cannot be checked. Leave phase= out, or uncompute the garbage."
            )

    def place(self) -> None:
        tolerance = Tolerance.of(self.settings, against_gates=True)
        case = self.case
        # Registers name qubits, however they are measured. Only clbits= reads the output elsewhere.
        ends = case.program.outputs if case.clbits is None else case.described.ends()
        self._task = Task(
            steps=case.steps,
            starts=case.program.inputs,
            ends=ends,
            specification=self._specification,
            allowed=tolerance.angle,
            forgivable=0.0 if self.settings.exact is True else tolerance.forgivable,
        )

    def question(self) -> ComputesFunction:
        return ComputesFunction(self._task, needs_proof=self.settings.exact is True)

    def exact(self) -> Result:
        fault = self._first_fault  # The search for suspects edits the circuit, mostly in vain.
        if fault is not None and not ask(RightOnSome(self._task, self._telling_inputs(fault))).value:
            return Result("bug", "the circuit fails on some input.")
        result = super().exact()
        if result.passed:
            return result
        return replace(result, cost=_GATE_COST * (count_gates(self._task.steps) + len(self._task.starts)))

    def _telling_inputs(self, fault: Fault) -> list[int]:
        if not self._telling:
            self._telling += [fault.point.bits, getattr(fault, "other", fault.point.bits)]
            self._telling += sample(self._task, _TELLING_INPUTS)[0]
        return self._telling

    def worded(self, found: Computation) -> Result:
        fault, angle, _ = found.comparison
        if fault is not None:
            return self._failure(fault)
        specification, notes = self._specification, []
        if specification.garbage:
            notes.append("With garbage=, phases are not checked: the circuit may fail in superposition.")
        if found.num_tried is None:
            is_exact = math.sin(angle) ** 2 < 1e-9 and not specification.garbage
            reason = f"the circuit computes the function on {self._all_inputs}."
            return Result("pass", reason, fidelity=1.0 if is_exact else None, notes=tuple(notes))
        if found.obstacles:
            notes.append(f"No proof fits: {'; '.join(dict.fromkeys(found.obstacles))}.")
        if found.unfired:
            gates = listed(gate_texts(found.unfired, self.case.program))
            notes.append(f"{plural(len(found.unfired), 'controlled gate')} never fired: {gates}.")
        else:
            notes.append("Every controlled gate fired on some input.")
        reason = f"the circuit computes the function on the {found.num_tried:,} inputs that were tried."
        return Result("pass", reason, notes=tuple(notes))

    def noisy(self, runner: Runner) -> Result:
        """Test each input in superposition with a simpler one. The pairs form a tree that joins all."""
        specification = self._specification
        inputs, is_all = sample(self._task, _INPUTS_FOR_A_DEVICE)
        if not inputs:
            raise specification.refuse_empty()
        simplest = min(inputs, key=specification.sort_key)

        def mirror(index: int) -> Mirror:
            bits = inputs[index % len(inputs)]
            other = bits & (bits - 1)
            if specification.garbage or bits == simplest:
                return self._mirror(bits, bits)
            is_simpler = specification.admits(other) and other != bits
            return self._mirror(bits, other if is_simpler else simplest)

        return judge_inputs(
            runner, self.case.oracle, len(inputs) if is_all else 2**specification.width, mirror
        )

    @property
    def _all_inputs(self) -> str:
        width = self._specification.width
        if self._specification.where is not None:
            return "every input that where admits"
        if width == 0:
            return "its one input"
        return f"all {2**width:,} inputs" if width <= _MAX_BITS_IN_FULL else f"all 2^{width} inputs"

    def on(self, program: Program) -> Self:
        other = super().on(program)
        other._first_fault = self._first_fault or self._fault
        return other

    def _failure(self, fault: Fault) -> Result:
        self._fault = fault
        case, task, fidelity = self.case, self._task, None
        if not any(isinstance(step, Event) for step in task.steps):  # Else it varies with the results.
            if isinstance(fault, WrongOutput):
                fidelity = fault.chance
            elif isinstance(fault, WrongPhase):
                fidelity = math.cos(fault.radians / 2) ** 2
        return Result(
            "bug",
            fault_text(fault, task, case.program),
            fidelity=fidelity,
            counterexample=self._specification.named(fault.point.bits),
            blamed=lambda: blames(
                task,
                [fault.point.bits, *sparse_inputs(task.specification, _TELLING_INPUTS)],
                case.program,
                case.binding,
            ),
            explain=lambda: last_gates("last gate", dirty_wires(fault, task), case.program, case.binding),
        )

    def _mirror(self, bits: int, other: int) -> Mirror:
        """Return the test of the even superposition of two inputs, or of one if they are equal."""
        specification, width = self._specification, self.case.program.num_qubits
        initial = _superposition(specification.start(other), specification.start(bits), 0.0, range(width))
        qubits = [qubit for qubit in range(width) if qubit not in specification.garbage]
        radians = specification.radians(bits) - specification.radians(other)
        image = _superposition(specification.output(other), specification.output(bits), radians, qubits)
        label = f"the input {specification.words(bits)}"
        if other != bits:
            label += f" in superposition with {specification.words(other)}"
        return self.case.mirror(
            Placed(image, [self._task.ends[qubit] for qubit in qubits]), qubits, initial, label
        )


def _superposition(first: int, second: int, radians: float, qubits: Sequence[int]) -> State:
    """Return |first> + exp(i radians) |second> on these qubits, or the one basis state if they are equal."""
    differing = [place for place, qubit in enumerate(qubits) if (first ^ second) >> qubit & 1]
    circuit = QuantumCircuit(len(qubits))
    if differing:
        circuit.h(differing[0])
        circuit.p(radians, differing[0])
    for source, target in itertools.pairwise(differing):
        circuit.cx(source, target)
    for place, qubit in enumerate(qubits):
        if first >> qubit & 1:
            circuit.x(place)
    return State.from_circuit(circuit)
