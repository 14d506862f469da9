"""Conditions and classical expressions, as in `(bits(0, 1) & uint2(1)) == uint2(0)`."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import CASE_DEFAULT, ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.text.terms import number_text, read_terms

_GIVE_BOOLS = {
    "LOGIC_AND": "&&", "LOGIC_OR": "||", "EQUAL": "==", "NOT_EQUAL": "!=",
    "LESS": "<", "LESS_EQUAL": "<=", "GREATER": ">", "GREATER_EQUAL": ">=",
}  # fmt: skip
_SIGNS = _GIVE_BOOLS | {
    "BIT_AND": "&", "BIT_OR": "|", "BIT_XOR": "^", "SHIFT_LEFT": "<<", "SHIFT_RIGHT": ">>",
    "ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/",
}  # fmt: skip
_BINARY = {sign: name for name, sign in _SIGNS.items()}
_WORDS = {"LOGIC_NOT": "not", "BIT_NOT": "invert", "NEGATE": "negate"}
_UNARY = {word: name for name, word in _WORDS.items()}


class Conditions:
    """Writes or reads those of one circuit. Reading adds the registers and variables to its `frame`.

    Clbits go by index and variables by their order of first use, since names may be generated.
    """

    def __init__(self, frame: QuantumCircuit) -> None:
        self._frame = frame
        self._variables: list[expr.Var] = []

    def text(self, node: Any) -> str:
        """Return a condition, a switch's target or label, or an expression as text."""
        if isinstance(node, tuple):
            return f"{self.text(node[0])} is {int(node[1])}"
        if node is CASE_DEFAULT:
            return "default"
        if isinstance(node, Clbit):
            return f"bit({self._frame.find_bit(node).index})"
        if isinstance(node, ClassicalRegister):
            return f"bits({', '.join(str(self._frame.find_bit(clbit).index) for clbit in node)})"
        if isinstance(node, expr.Var):
            return self._variable_text(node) if node.standalone else self.text(node.var)
        if isinstance(node, expr.Value):
            return f"{_type_text(node.type)}({number_text(node.value)})"
        if isinstance(node, expr.Cast):
            return f"{_type_text(node.type)}({self.text(node.operand)})"
        if isinstance(node, expr.Index):
            return f"index({self.text(node.target)}, {self.text(node.index)})"
        if isinstance(node, expr.Unary):
            return f"{_WORDS[_name(node.op)]}({self.text(node.operand)})"
        if isinstance(node, expr.Binary):
            return f"{self._operand(node.left)} {_SIGNS[_name(node.op)]} {self._operand(node.right)}"
        return str(int(node))

    def read(self, text: str) -> list[Any]:
        """Return what stands between commas."""
        return [CASE_DEFAULT if _is_default(one) else one for one in read_terms(text, self._call, _operate)]

    def _operand(self, node: expr.Expr) -> str:
        return f"({self.text(node)})" if isinstance(node, expr.Binary) else self.text(node)

    def _variable_text(self, variable: expr.Var) -> str:
        if variable not in self._variables:
            self._variables.append(variable)
        return f"var({self._variables.index(variable)}, {_type_text(variable.type)})"

    def _call(self, function: str, arguments: list[Any]) -> Any:
        if function == "bits":
            return self._register([self._frame.clbits[index] for index in arguments])
        if function == "var":
            return self._variable(*arguments)
        if function == "index":
            return expr.Index(expr.lift(arguments[0]), expr.lift(arguments[1]), types.Bool())
        (argument,) = arguments
        if function == "bit":
            return self._frame.clbits[argument]
        if function in _UNARY:
            operand = expr.lift(argument)
            return expr.Unary(getattr(expr.Unary.Op, _UNARY[function]), operand, operand.type)
        if isinstance(argument, (int, float)):
            return expr.Value(bool(argument) if function == "bool" else argument, _type(function))
        return expr.Cast(expr.lift(argument), _type(function))

    def _register(self, clbits: list[Clbit]) -> ClassicalRegister:
        known = next((register for register in self._frame.cregs if list(register) == clbits), None)
        if known is None:
            self._frame.add_register(
                known := ClassicalRegister(name=f"c{len(self._frame.cregs)}", bits=clbits)
            )
        return known

    def _variable(self, number: int, kind: str) -> expr.Var:
        if number == len(self._variables):
            self._variables.append(expr.Var.new(f"v{number}", _type(kind)))
            self._frame.add_uninitialized_var(self._variables[number])
        return self._variables[number]


def _operate(sign: str, left: Any, right: Any) -> Any:
    if sign == "is":
        return left, right
    left, name = expr.lift(left), _BINARY[sign]
    kind = types.Bool() if name in _GIVE_BOOLS else left.type
    return expr.Binary(getattr(expr.Binary.Op, name), left, expr.lift(right), kind)


def _is_default(term: object) -> bool:
    return isinstance(term, str) and term == "default"


def _name(op: Any) -> str:
    return str(op).rpartition(".")[2]


def _type_text(kind: Any) -> str:
    return f"uint{kind.width}" if kind.kind is types.Uint else str(kind.kind.__name__).lower()


def _type(text: str) -> Any:
    if text.startswith("uint"):
        return types.Uint(int(text.removeprefix("uint")))
    return {"bool": types.Bool, "float": types.Float}[text]()
