"""What each statement adds to the circuit."""

import contextlib
import math
import re
from ast import literal_eval
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from openqasm3 import ast
from qiskit.circuit import (
    Barrier,
    ControlModifier,
    Gate,
    InverseModifier,
    Parameter,
    ParameterExpression,
    PowerModifier,
    QuantumRegister,
    Qubit,
    Reset,
)
from qiskit.circuit.library import GlobalPhaseGate, UnitaryGate
from qiskit.exceptions import QiskitError

from pytest_qomino._circuits.gate_names import usable_name
from pytest_qomino._circuits.made_gates import defined
from pytest_qomino._circuits.qasm3 import durations, gates, operators
from pytest_qomino._circuits.qasm3.expressions import Evaluator, as_tuple
from pytest_qomino._circuits.qasm3.gates import GateKind
from pytest_qomino._circuits.qasm3.memory import Memory, Variable, picked
from pytest_qomino._circuits.qasm3.phases import Convention
from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking, Refusal
from pytest_qomino._circuits.qasm3.values import BOOL, FLOAT, Type, cast, known
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._core.errors import UsageError

_LIBRARIES = {"stdgates.inc": gates.STDGATES, "qelib1.inc": gates.QELIB1}
_LIBRARIES |= dict.fromkeys(("hqslib1.inc", "hqslib1_dev.inc"), gates.HQSLIB1)
_BRAKET_UNITARY = re.compile(r"braket\s+unitary\s*\((.*)\)(.*)")
_BRAKET_QUBIT = re.compile(r"(\$?\w+)(?:\[(\d+)\])?")


class Statements(Evaluator):
    """Declarations, gates, measurements and assignments. `Flow` adds the statements that hold others."""

    def __init__(
        self, memory: Memory, is_version_2: bool, offered: Mapping[str, GateKind], convention: Convention
    ) -> None:
        """The program may use the `offered` gates, or define its own under their names."""
        super().__init__(memory, is_version_2)
        self.inputs: list[Parameter] = []
        self._offered = offered
        self._convention = convention
        self._disputed_in: dict[int, str | None] = {}  # The `disputed_gate` of each defined gate, by its id.
        self._gates = dict(gates.BUILT_IN)
        self._globals = self.names.maps[0]
        self._steps = 0

    def run(self, statements: Iterable[Any]) -> None:
        outer_line = self.memory.line
        try:
            for node in statements:
                self.count(1)
                self.memory.line = node.span.start_line
                self.step(node)
        except Refusal as refusal:
            refusal.line = refusal.line or self.memory.line
            raise
        except UsageError:
            raise
        except (ArithmeticError, QiskitError, TypeError, ValueError) as error:
            raise Invalid(str(getattr(error, "message", error)), self.memory.line) from None
        finally:
            self.memory.line = outer_line

    def count(self, steps: int) -> None:
        self._steps = refuse_past_limit(self._steps + steps)

    def step(self, node: Any) -> None:
        match node:
            case ast.QuantumGate() if node.name.name in self.routines and not node.modifiers:
                # The specification's examples call a subroutine as they would a gate.
                self.value(ast.FunctionCall(node.name, [*node.arguments, *node.qubits]))
            case ast.QuantumGate():
                self._call_gate(node)
            case ast.QuantumPhase():
                self._phase(node)
            case ast.QuantumMeasurementStatement():
                target, picks = (None, []) if node.target is None else self._target(node.target)
                self.assign(target, picks, node.measure)
            case ast.QuantumReset():
                for qubit in self._all_of([node.qubits]):
                    self.memory.add(Reset(), [qubit])
            case ast.QuantumBarrier():
                qubits = self._all_of(node.qubits)
                self.memory.add(Barrier(len(qubits)), qubits)
            case ast.DelayInstruction():
                self._delay(node)
            case ast.ClassicalAssignment():
                variable, picks = self._target(node.lvalue)
                if node.op.name == "=":
                    self.assign(variable, picks, node.rvalue)
                else:
                    new = self.value_for(variable.type, node.rvalue)
                    new = operators.binary(node.op.name[:-1], self.memory.read(variable, picks), new)
                    self.memory.write(variable, picks, new)
            case ast.ExpressionStatement():
                self.value(node.expression)
            case ast.QubitDeclaration():
                self._declare_qubits(node)
            case ast.ClassicalDeclaration() | ast.ConstantDeclaration():
                self.bind(node.identifier.name, self.new(node.identifier.name, node, node.init_expression))
            case ast.IODeclaration():
                self._declare_input_or_output(node)
            case ast.AliasStatement():
                self.bind(node.target.name, self._alias(node.target.name, node.value))
            case ast.QuantumGateDefinition():
                self._define_gate(node.name.name, self._gate_kind(node))
            case ast.SubroutineDefinition() | ast.ExternDeclaration():
                if self.routines.setdefault(node.name.name, node) is not node:
                    raise Invalid(f"{node.name.name!r} is already defined")
            case ast.Include():
                for name, kind in _LIBRARIES[node.filename].items():
                    self._define_gate(name, kind)
            case ast.Pragma():
                self._pragma(node.command.strip())
            case ast.CalibrationGrammarDeclaration():
                pass
            case _ if type(node).__name__ == "QuantumNop":  # Older parsers lack it.
                pass
            case _:
                raise Lacking(f"the statement {type(node).__name__}")

    def bind(self, name: str, meaning: Any) -> None:
        if name in self.names.maps[0]:
            raise Invalid(f"{name!r} is already defined")
        self.names[name] = meaning

    @contextlib.contextmanager
    def scope(self, names: ChainMap[str, Any]) -> Iterator[None]:
        before, self.names = self.names, names
        try:
            yield
        finally:
            self.names = before

    def seen_by_definitions(self) -> dict[str, Any]:
        """Return the global names but those of variables."""
        return {
            name: meaning
            for name, meaning in self._globals.items()
            if not isinstance(meaning, Variable) or meaning.is_constant
        }

    def variable(self, name: str, origin: Any, type_node: Any) -> Variable:
        """Return a variable that has no place yet."""
        return Variable(
            name,
            self.type_of(type_node),
            None,
            origin,
            self.memory.depth,
            is_bits=isinstance(type_node, ast.BitType),
            is_constant=isinstance(origin, ast.ConstantDeclaration),
        )

    def new(self, name: str, origin: Any, source: Any) -> Variable:
        """Return the variable that `origin` declares, with the value of `source` or its measurement."""
        variable, is_measured = self.variable(name, origin, origin.type), _is_measurement(source)
        if source is None and isinstance(origin.type, ast.StretchType):
            value = self.memory.new_stretch(name)
        elif source is None or is_measured:
            value = None
        else:
            value = self.value_for(variable.type, source)
        self.memory.declare(variable, value, is_global=self.names.maps[0] is self._globals)
        if is_measured:
            self.assign(variable, [], source)
        return variable

    def assign(self, variable: Variable | None, picks: Sequence[Any], source: Any) -> None:
        if _is_measurement(source):
            self.memory.measure(as_tuple(self.qubits(source.qubit)), variable, picks)
        elif variable is None:
            self.value(source)
        else:
            self.memory.write(variable, picks, self.value_for(variable.type, source))

    def _delay(self, node: Any) -> None:
        delay = durations.delay(self.value(node.duration))
        qubits = self._all_of(node.qubits)
        if len(qubits) > 1:  # They start to wait together.
            self.memory.add(Barrier(len(qubits)), qubits)
        for qubit in qubits:
            self.memory.add(delay, [qubit])

    def _target(self, node: Any) -> tuple[Variable, list[Any]]:
        variable, picks = self.place(node)
        if not isinstance(variable, Variable):
            raise Invalid("only a classical variable can be given a value")
        return variable, picks

    def _all_of(self, operands: Sequence[Any]) -> list[Qubit]:
        """With no operand, a barrier or delay is on every qubit."""
        named = [qubit for operand in operands for qubit in as_tuple(self.qubits(operand))]
        return list(dict.fromkeys(named if operands else self.memory.circuit.qubits))

    def _declare_qubits(self, node: Any) -> None:
        if self.has_physical_qubits:
            raise Lacking("physical qubits beside declared ones")
        if node.size is None:
            qubit = Qubit()
            self.bind(node.qubit.name, qubit)
            self.memory.circuit.add_bits([qubit])
        else:
            register = QuantumRegister(self.size(node.size), node.qubit.name)
            self.bind(node.qubit.name, tuple(register))
            self.memory.circuit.add_register(register)

    def _declare_input_or_output(self, node: Any) -> None:
        name = node.identifier.name
        if node.io_identifier.name == "output":
            self.bind(name, self.new(name, node, None))
        elif isinstance(node.type, (ast.FloatType, ast.AngleType)):
            parameter, kind = Parameter(name), self.type_of(node.type)
            self.inputs.append(parameter)
            self.bind(name, Variable(name, kind, cast(parameter, kind), node, depth=0, is_constant=True))
        else:
            raise Lacking(f"the input {name!r}, which is neither a float nor an angle")

    def _alias(self, name: str, node: Any) -> Any:
        def bits(part: Any) -> Any:
            if isinstance(part, ast.Concatenation):
                return as_tuple(bits(part.lhs)) + as_tuple(bits(part.rhs))
            base, picks = self.place(part)
            if not isinstance(base, Variable):
                return picked(base, picks)
            if not base.is_bits or base.is_constant:
                raise Lacking("a let of something other than qubits or bits")
            return self.memory.clbits(base, picks)

        named = bits(node)
        if len(set(as_tuple(named))) < len(as_tuple(named)) or len(set(map(type, as_tuple(named)))) > 1:
            raise Invalid("a let takes qubits or bits, each of them once")
        if all(isinstance(bit, Qubit) for bit in as_tuple(named)):
            return named
        kind = Type("bit", len(named)) if isinstance(named, tuple) else BOOL
        return Variable(name, kind, as_tuple(named), node, self.memory.depth, is_bits=True)

    def _define_gate(self, name: str, kind: GateKind) -> None:
        if name in self._gates:
            raise Invalid(f"{name!r} is already defined")
        self._gates[name] = kind

    def _gate_kind(self, node: Any) -> GateKind:
        """Its body is read for each set of angles, and sees only what was defined before it."""
        constants = {
            name: meaning
            for name, meaning in self.seen_by_definitions().items()
            if isinstance(meaning, Variable) and not isinstance(meaning.origin, ast.IODeclaration)
        }
        earlier_gates = dict(self._gates)

        @cache
        def make(*angles: Any) -> Gate:
            inner = Memory(set(), self.memory.source, num_qubits=len(node.qubits))
            outer_memory, outer_gates = self.memory, self._gates
            self.memory, self._gates = inner, earlier_gates
            try:
                with self.scope(ChainMap({}, constants)):
                    for formal, angle in zip(node.arguments, angles, strict=True):
                        variable = Variable(formal.name, FLOAT, angle, formal, depth=0, is_constant=True)
                        self.bind(formal.name, variable)
                    for formal, qubit in zip(node.qubits, inner.circuit.qubits, strict=True):
                        self.bind(formal.name, qubit)
                    self.run(node.body)
            finally:
                self.memory, self._gates = outer_memory, outer_gates
            body = inner.finished()
            if body.num_qubits > len(node.qubits):
                raise Invalid(f"the gate {node.name.name!r} names a physical qubit")
            gate = defined(usable_name(node.name.name), angles, body)
            self._disputed_in[id(gate)] = inner.disputed_gate
            return gate

        return GateKind(make, len(node.arguments), len(node.qubits))

    def _call_gate(self, node: Any) -> None:
        name = node.name.name
        kind = self._gates.get(name) or self._offered.get(name)
        if kind is None:
            raise Invalid(f"gate {name!r} is not defined")
        if not 0 <= kind.num_angles - len(node.arguments) <= kind.optional:
            raise Invalid(f"gate {name!r} takes {kind.num_angles} angles, not {len(node.arguments)}")
        if node.duration is not None:
            raise Lacking("a gate with a duration")
        angles = [self.angle(argument) for argument in node.arguments]
        gate = kind.make(*angles)
        phase = self._extra_phase(kind, angles)
        if self._convention is Convention.UNSTATED:
            self._note_dispute(self._disputed_in.get(id(gate)) if phase is None else name, node.modifiers)
        if phase is None:
            self._apply(gate, node)
        elif node.modifiers:
            self._apply(gates.with_phase(gate, phase), node)
        else:
            num_copies = self._apply(gate, node)
            self.memory.circuit.global_phase += num_copies * phase

    def _extra_phase(self, kind: GateKind, angles: list[Any]) -> Any:
        """Return the phase that this program's gate has over Qiskit's, or None if it has none."""
        if kind.extra_phase is None or self._convention is Convention.QISKIT:
            return None
        phase = kind.extra_phase(*angles)
        return phase if isinstance(phase, ParameterExpression) or phase % math.tau else None

    def _note_dispute(self, gate_name: str | None, modifiers: Sequence[Any]) -> None:
        """Refuse a modifier that makes more than a global phase of the disputed phase of a gate."""
        if gate_name is None:
            return
        self.memory.disputed_gate = gate_name
        for one in modifiers:
            name = one.modifier.name
            if name == "inv" or (name == "pow" and self._power(one).is_integer()):
                continue
            raise Ambiguous(
                f"the specification gives {gate_name} another phase than Qiskit does, which matters under"
                f" {name} @. Use other gates of stdgates.inc, whose cu controls Qiskit's U; or, for the"
                " specification's, include stdgates.inc and write gphase(0); once"
            )

    def _power(self, modifier: Any) -> float:
        return float(known(self.angle(modifier.argument, "a gate's power"), "a gate's power"))

    def _modified(self, gate: Any, modifiers: Sequence[Any]) -> Any:
        for one in reversed(modifiers):
            name = one.modifier.name
            if name == "inv":
                modifier = InverseModifier()
            elif name == "pow":
                modifier = PowerModifier(self._power(one))
            else:
                count = 1 if one.argument is None else self.size(one.argument)
                modifier = ControlModifier(count, 2**count - 1 if name == "ctrl" else 0)
            gate = gates.modified(gate, modifier)
        return gate

    def _apply(self, gate: Any, node: Any) -> int:
        """Add the gate, once for each place in its registers. Return how often that is."""
        if node.modifiers:
            gate = self._modified(gate, node.modifiers)
        operands = [self.qubits(one) for one in node.qubits]
        if len(operands) != gate.num_qubits:
            raise Invalid(f"the gate takes {gate.num_qubits} qubits, not {len(operands)}")
        lengths = {len(one) for one in operands if isinstance(one, tuple)}
        if not lengths:
            self.memory.add_gate(gate, operands)
            return 1
        if len(lengths) > 1:
            raise Invalid(f"the gate is given registers of the sizes {sorted(lengths)}")
        (length,) = lengths
        self.count(length - 1)
        for place in range(length):
            self.memory.add_gate(gate, [one[place] if isinstance(one, tuple) else one for one in operands])
        return length

    def _phase(self, node: Any) -> None:
        angle = self.angle(node.argument)
        if not node.modifiers:
            self.memory.circuit.global_phase += angle
            return
        gate = GlobalPhaseGate(angle)
        controls = self._modified(gate, node.modifiers).num_qubits
        self._apply(gate, replace(node, qubits=node.qubits[:controls]))  # Further qubits change nothing.

    def _pragma(self, command: str) -> None:
        """The specification has a tool ignore the pragmas of others. Some of Braket's change the state."""
        if unitary := _BRAKET_UNITARY.fullmatch(command):
            try:
                matrix = literal_eval(unitary[1].replace("im", "j"))
            except (SyntaxError, ValueError):
                raise Lacking("a unitary pragma whose entries are not plain numbers") from None
            qubits: list[Qubit] = []
            for name, index in _BRAKET_QUBIT.findall(unitary[2]):
                operand = ast.Identifier(name)
                operand = ast.IndexExpression(operand, [ast.IntegerLiteral(int(index))]) if index else operand
                qubits += as_tuple(self.qubits(operand))
            self.memory.add(UnitaryGate(matrix), qubits[::-1])
        elif re.match(r"braket\s+noise", command):
            raise Lacking("Braket's noise pragmas (give noise as a NoiseModel in backend=)")
        elif re.match(r"braket\b(?!\s+(result|verbatim)\b)", command):
            raise Lacking(f"the pragma {command!r}")


def _is_measurement(node: Any) -> bool:
    return isinstance(node, ast.QuantumMeasurement)
