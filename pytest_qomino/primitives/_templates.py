"""A circuit that is lowered and compiled once, and then bound to many sets of values.

A template is found by all that a circuit holds, never by its identity, since it may be changed in place.
"""

import functools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, CircuitInstruction, Delay, Measure, Parameter, ParameterExpression, Reset
from qiskit.exceptions import QiskitError
from qiskit.primitives.containers.bindings_array import BindingsArray

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.lowering import Lowering
from pytest_qomino._circuits.private import is_from_transpiler
from pytest_qomino._circuits.program import Program, refuse_unreadable, walk
from pytest_qomino._circuits.size import refuse_too_wide
from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.latest import Latest
from pytest_qomino._devices.compiling.as_given import has_timed_box
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Compiled, Experiment
from pytest_qomino._exact.steps import Step, steps_of

_KEPT_INSTRUCTIONS = 50_000  # Only the latest templates are kept.
_KEPT_COMPILATIONS = 8  # Of each template.
_PLAIN_CLASSES = (Measure, Barrier, Reset, Delay)


class _Observed(Program):
    """An Estimator's program. All its measurements happen before the observable is measured."""

    @functools.cached_property
    def final_instructions(self) -> dict[int, CircuitInstruction]:
        return {}


class Template:
    """A lowered circuit whose angles may hold `parameters`.

    Attributes:
        keeps_clbits: Whether some clbit of a shot is written before the end.
    """

    def __init__(self, program: Program, parameters: Sequence[Parameter]) -> None:
        self.program = replace(program, source=program.source.copy())  # The user may change the original.
        self.size = 100 + len(program.block.instructions)
        self.wires = busy_wires(self.program.body).union(self.program.final_measurements.values())
        names = self.program.body.count_ops()
        is_dynamic = "measure" in names or "store" in names or self.program.body.has_control_flow_op()
        self.keeps_clbits = is_dynamic and not isinstance(program, _Observed)
        self._place_of = {parameter: place for place, parameter in enumerate(parameters)}
        self._formulas = set(_formulas_in(self.program.body)) if parameters else set()
        self.compiled = functools.lru_cache(_KEPT_COMPILATIONS)(self._compiled)

    def bound(self, values: np.ndarray) -> "BoundTemplate":
        """Return the circuit with one value for each of the parameters."""
        if not self._place_of:
            return self._constant
        if self._formulas:
            self._refuse_unreal_angles(dict(zip(self._place_of, values.tolist(), strict=True)))
        return BoundTemplate(self, values)

    def assigned(self, circuit: QuantumCircuit, values: np.ndarray) -> QuantumCircuit:
        """Bind the program, or what it was compiled to. Either may have lost some of the parameters."""
        if not circuit.num_parameters:
            return circuit
        return circuit.assign_parameters(values[[self._place_of[one] for one in circuit.parameters]].tolist())

    @functools.cached_property
    def _constant(self) -> "BoundTemplate":
        """It is always the same object, so that a device finds the sampler that it has made for it."""
        return BoundTemplate(self, np.zeros(0))

    def _compiled(self, device: Device, level: int, wires: tuple[int, ...]) -> Compiled:
        experiment = Experiment.around(self.program, None, None, wires, keeps_clbits=self.keeps_clbits)
        return device.compiler.compile(experiment, level)

    def _refuse_unreal_angles(self, values: dict[Parameter, float]) -> None:
        for formula in self._formulas:
            try:
                angle = complex(formula.bind_all(values))
            except (ArithmeticError, QiskitError, RuntimeError, TypeError, ValueError):
                angle = complex(math.nan)
            if angle.imag or not math.isfinite(angle.real):
                own = {parameter.name: values[parameter] for parameter in formula.parameters}
                raise UsageError(
                    f"The angle {formula} is no real number at {shown(own)}. Give values that keep every"
                    " angle finite and real."
                )


@dataclass(frozen=True, eq=False)
class BoundTemplate:
    """A template with one set of values."""

    template: Template
    values: np.ndarray

    @functools.cached_property
    def body(self) -> QuantumCircuit:
        """The lowered circuit, short of the measurements that a Sampler makes at the end."""
        return self.template.assigned(self.template.program.body, self.values)

    @property
    def program(self) -> Program:
        """The template's program, with these values."""
        program = self.template.program
        whole = self.template.assigned(program.block.circuit(program.frame), self.values)
        return replace(program, block=Lowering(whole).whole(whole))

    @functools.cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.body)

    def compiled(self, device: Device, level: int, wires: tuple[int, ...]) -> Compiled:
        """Return the circuit on `device`, measured on `wires`. Where it lies does not depend on those."""
        key = (device, level, wires)
        if key not in self._compilations:
            if len(self._compilations) == _KEPT_COMPILATIONS:
                self._compilations.clear()
            self._compilations[key] = self._compiled(device, level, wires)
        return self._compilations[key]

    @functools.cached_property
    def _compilations(self) -> dict[Hashable, Compiled]:
        return {}

    def _compiled(self, device: Device, level: int, wires: tuple[int, ...]) -> Compiled:
        template = self.template
        placed = tuple(template.program.final_measurements.values())
        if isinstance(template.program, _Observed):
            placed = tuple(sorted(template.wires.union(wires)))
        whole = template.compiled(device, level, placed)
        qubit_of = dict(zip(placed, whole.measured, strict=True))
        circuit = template.assigned(whole.circuit, self.values)
        if not device.is_trusted and whole.is_as_given and whole.experiment:  # It keeps the program's timing.
            whole = replace(whole, experiment=replace(whole.experiment, program=self.program))
        return replace(whole, circuit=circuit, measured=tuple(qubit_of[wire] for wire in wires), cache={})


def values_of(circuit: QuantumCircuit, bindings: BindingsArray) -> np.ndarray:
    """Return a copy of a pub's values, with those of `circuit.parameters` along the last axis."""
    if not circuit.num_parameters:
        return np.zeros((*bindings.shape, 0))
    values = np.array(bindings.as_array(circuit.parameters), dtype=float)
    if not np.isfinite(values).all():
        place = np.argwhere(~np.isfinite(values))[0]
        raise UsageError(
            f"The parameter {circuit.parameters[place[-1]].name!r} has the value {values[tuple(place)]}."
            " Give a finite number."
        )
    return values


def bound_circuits(circuit: QuantumCircuit, values: np.ndarray, *, is_sampled: bool) -> list[BoundTemplate]:
    """Return `circuit` with each set of `values`, in the order of `values.flat`."""
    rows = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    try:
        template = _template_of(circuit, is_sampled)
    except UsageError as error:
        if isinstance(error, LimitError) or not circuit.num_parameters:
            raise
        # A delay, or a gate that is given by its matrix, can be lowered only once it has its values.
        each = (Binding(row.tolist(), circuit).bind(circuit, "The circuit") for row in rows)
        return [_template_of(one, is_sampled).bound(np.zeros(0)) for one in each]
    return [template.bound(row) for row in rows]


_latest = Latest[Template](_KEPT_INSTRUCTIONS)


def _template_of(circuit: QuantumCircuit, is_sampled: bool) -> Template:
    """A definition can change unseen, so a circuit that holds one is lowered each time, and known by that."""
    refuse_too_wide(circuit.num_qubits, "The circuit")
    kind = Program if is_sampled else _Observed
    program, parameters = None, tuple(circuit.parameters)
    if (contents := _plain_contents(circuit)) is None:
        program = _lowered(circuit, kind)
        contents = _lowered_contents(program.block.circuit(program.frame)), has_timed_box(program)
    placing = None if circuit.layout is None else is_from_transpiler(circuit.layout)
    # Conditions and stores are known by their registers' names, and lowering may have made up some of those.
    frame = circuit if program is None else program.frame
    registers = tuple((register.name, *register) for register in frame.cregs)
    bits = (tuple(circuit.qubits), tuple(circuit.clbits), registers)
    key = (is_sampled, placing, bits, parameters, contents)
    return _latest.get(key, lambda: Template(program or _lowered(circuit, kind), parameters))


def _lowered(circuit: QuantumCircuit, kind: type[Program]) -> Program:
    """The program has no global phase, which no measurement sees, so that need not be bound."""
    refuse_unreadable(circuit, "The circuit")
    lowering = Lowering(circuit, keeps_symbols=True)
    block, wires = lowering.whole(circuit)._replace(phase=0.0), tuple(range(circuit.num_qubits))
    return kind(circuit, lowering.frame, block, wires, wires, ())


def _plain_contents(circuit: QuantumCircuit) -> Hashable | None:
    """Return the instructions as a value, or None unless their names and parameters say all that they do."""
    contents = []
    for one in circuit.data:
        unit = None
        if not one.is_standard_gate():
            operation = one.operation
            unit = getattr(operation, "unit", None)
            if getattr(operation, "base_class", None) not in _PLAIN_CLASSES or unit == "expr":
                return None
        contents.append((one.name, one.qubits, one.clbits, one.label, unit, *one.params))
    return tuple(contents)


def _lowered_contents(circuit: QuantumCircuit) -> Hashable:
    return tuple((one.name, one.qubits, one.clbits, one.label, _details(one)) for one in circuit.data)


def _details(instruction: CircuitInstruction) -> Hashable:
    if instruction.is_standard_gate():
        return tuple(instruction.params)
    operation = instruction.operation
    blocks = tuple(map(_lowered_contents, blocks_of(instruction)))
    match instruction.name:
        case "unitary":
            return operation.params[0].tobytes()
        case "delay":
            return operation.duration, operation.unit
        case "store":
            return repr((operation.lvalue, operation.rvalue))
        case "if_else" | "while_loop":
            return repr(operation.condition), blocks
        case "switch_case":
            return repr((operation.target, [labels for labels, _ in operation.cases_specifier()])), blocks
        case "for_loop":
            return len(operation.params[0]), blocks
    return None


def _formulas_in(circuit: QuantumCircuit) -> Iterator[ParameterExpression]:
    """Yield the angles that are more than one parameter. Finite values may make those infinite or complex."""
    for instruction, _ in walk(circuit):
        if instruction.is_standard_gate():
            for angle in instruction.params:
                if isinstance(angle, ParameterExpression) and not isinstance(angle, Parameter):
                    yield angle
