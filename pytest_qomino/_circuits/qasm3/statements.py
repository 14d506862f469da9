"""What each statement adds to the circuit."""

import re
from ast import literal_eval
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from openqasm3 import ast
from qiskit.circuit import Barrier, Parameter, QuantumRegister, Qubit, Reset
from qiskit.circuit.library import UnitaryGate
from qiskit.exceptions import QiskitError

from pytest_qomino._circuits.qasm3 import durations, gates, operators
from pytest_qomino._circuits.qasm3.expressions import as_tuple
from pytest_qomino._circuits.qasm3.gate_calls import GateCalls
from pytest_qomino._circuits.qasm3.gates import GateKind
from pytest_qomino._circuits.qasm3.memory import ProgramMemory, Variable, picked
from pytest_qomino._circuits.qasm3.phases import Convention
from pytest_qomino._circuits.qasm3.refusals import Invalid, Lacking, ProgramRefusal
from pytest_qomino._circuits.qasm3.values import BOOL, Type, cast
from pytest_qomino._core.errors import UsageError

_LIBRARIES = {"stdgates.inc": gates.STDGATES, "qelib1.inc": gates.QELIB1}
_LIBRARIES |= dict.fromkeys(("hqslib1.inc", "hqslib1_dev.inc"), gates.HQSLIB1)
_BRAKET_UNITARY = re.compile(r"braket\s+unitary\s*\((.*)\)(.*)")
_BRAKET_QUBIT = re.compile(r"(\$?\w+)(?:\[(\d+)\])?")


class Statements(GateCalls):
    """Declarations, measurements and assignments. `Flow` adds the statements that hold others."""

    def __init__(
        self,
        memory: ProgramMemory,
        is_version_2: bool,
        offered: Mapping[str, GateKind],
        convention: Convention,
    ) -> None:
        super().__init__(memory, is_version_2, offered, convention)
        self.inputs: list[Parameter] = []

    def run(self, statements: Iterable[Any]) -> None:
        outer_line = self.memory.line
        try:
            for node in statements:
                self.count(1)
                self.memory.line = node.span.start_line
                self.step(node)
        except ProgramRefusal as refusal:
            refusal.line = refusal.line or self.memory.line
            raise
        except UsageError:
            raise
        except (ArithmeticError, QiskitError, TypeError, ValueError) as error:
            raise Invalid(str(getattr(error, "message", error)), self.memory.line) from None
        finally:
            self.memory.line = outer_line

    def step(self, node: ast.Statement) -> None:
        match node:
            case ast.QuantumGate() if node.name.name in self.routines and not node.modifiers:
                # The specification's examples call a subroutine as they would a gate.
                self.value(ast.FunctionCall(node.name, [*node.arguments, *node.qubits]))
            case ast.QuantumGate():
                self.call_gate(node)
            case ast.QuantumPhase():
                self.call_gphase(node)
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
                self.define_gate(node.name.name, self.gate_kind(node))
            case ast.SubroutineDefinition() | ast.ExternDeclaration():
                if self.routines.setdefault(node.name.name, node) is not node:
                    raise Invalid(f"{node.name.name!r} is already defined")
            case ast.Include():
                for name, kind in _LIBRARIES[node.filename].items():
                    self.define_gate(name, kind)
            case ast.Pragma():
                self._pragma(node.command.strip())
            case ast.CalibrationGrammarDeclaration():
                pass
            case _ if type(node).__name__ == "QuantumNop":  # Older parsers lack it.
                pass
            case _:
                raise Lacking(f"the statement {type(node).__name__}")

    def variable(self, name: str, origin: ast.QASMNode, type_node: ast.ClassicalType) -> Variable:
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
        self.memory.declare(variable, value, is_global=self.names.maps[0] is self.globals)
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

    def _delay(self, node: ast.DelayInstruction) -> None:
        delay = durations.delay(self.value(node.duration))
        qubits = self._all_of(node.qubits)
        if len(qubits) > 1:  # They start to wait together.
            self.memory.add(Barrier(len(qubits)), qubits)
        for qubit in qubits:
            self.memory.add(delay, [qubit])

    def _target(self, node: ast.QASMNode) -> tuple[Variable, list[Any]]:
        variable, picks = self.place(node)
        if not isinstance(variable, Variable):
            raise Invalid("only a classical variable can be given a value")
        return variable, picks

    def _all_of(self, operands: Sequence[Any]) -> list[Qubit]:
        """With no operand, a barrier or delay is on every qubit."""
        named = [qubit for operand in operands for qubit in as_tuple(self.qubits(operand))]
        return list(dict.fromkeys(named if operands else self.memory.circuit.qubits))

    def _declare_qubits(self, node: ast.QubitDeclaration) -> None:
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

    def _declare_input_or_output(self, node: ast.IODeclaration) -> None:
        name = node.identifier.name
        if node.io_identifier.name == "output":
            self.bind(name, self.new(name, node, None))
        elif isinstance(node.type, (ast.FloatType, ast.AngleType)):
            parameter, kind = Parameter(name), self.type_of(node.type)
            self.inputs.append(parameter)
            self.bind(name, Variable(name, kind, cast(parameter, kind), node, depth=0, is_constant=True))
        else:
            raise Lacking(f"the input {name!r}, which is neither a float nor an angle")

    def _alias(self, name: str, node: ast.Expression) -> Any:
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


def _is_measurement(node: object) -> bool:
    return isinstance(node, ast.QuantumMeasurement)
