"""Tell from the source whether a call's gate or angle may come from whoever calls its function.

The tests try only some of what callers can pass. What those leave unchanged, another may show.
"""

import ast
import functools
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._gate_calls.call import Site
from pytest_qomino._gate_calls.listening import GATES, PUBS, name_in_source, parameter_names

FromCaller = Literal["nothing", "angle", "gate"]
"""``gate`` stands for a circuit, a matrix or a state too."""

_NAMED_GATES = GATES - {"pauli", "unitary"}
_WORDS_FOR_WIRES = ("qubit", "clbit", "cbit", "qargs", "cargs", "q_")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class _Given(NamedTuple):
    """The names that may rest on any argument of the function, and those on one that is no whole number."""

    numbers: set[str]
    gates: set[str]


class Callers:
    """For the calls of one file. In doubt, a value is the caller's."""

    def __init__(self, tree: ast.Module) -> None:
        self._calls: dict[tuple[int | None, int | None], tuple[ast.Call, _Given]] = {}
        self._add(tree, _Given(numbers=set(), gates=set()))

    def given_at(self, site: Site, method: str) -> FromCaller:
        if site.end not in self._calls:  # An operator.
            return "gate"
        call, given = self._calls[site.end]
        if not isinstance(call.func, ast.Attribute) or call.func.attr != name_in_source(method):
            return "gate"  # As through getattr.
        if method in PUBS or method == "assign_parameters":
            return "gate" if _names(call) & given.numbers else "nothing"
        if method.startswith("dag.") and not method.startswith("dag.apply_operation"):
            return "gate"  # What it takes out, or joins to, is the caller's.
        arguments = list(_all_but_wires(call, method))
        read = {name for argument in arguments for name in _names(argument)}
        if method in _NAMED_GATES or any(map(_makes_standard_gate, arguments)):
            return "angle" if read & given.numbers else "nothing"
        return "gate" if read & given.gates else "nothing"

    def _add(self, node: ast.AST, given: _Given) -> None:
        if isinstance(node, _FUNCTIONS):
            parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
            given = _Given(
                numbers=_spread(node, given.numbers | parameters),
                gates=_spread(node, given.gates | parameters.difference(_whole_numbers(node))),
            )
        elif isinstance(node, ast.Call):
            self._calls[node.end_lineno, node.end_col_offset] = node, given
        for child in ast.iter_child_nodes(node):
            self._add(child, given)


def _whole_numbers(function: ast.AST) -> Iterator[str]:
    """Yield the names that are annotated as ``int``, or that give a range or a circuit its size."""
    for node in ast.walk(function):
        if isinstance(node, ast.arg) and getattr(node.annotation, "id", None) == "int":
            yield node.arg
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("range", "QuantumCircuit"):
            yield from (argument.id for argument in node.args if isinstance(argument, ast.Name))


def _spread(function: ast.AST, given: set[str]) -> set[str]:
    """Add each name that a statement which reads one of `given` may set or change, or that it controls."""
    flows = [(_names(node), _changed_in(node)) for node in ast.walk(function) if _is_a_step(node)]
    while more := {name for read, changed in flows if read & given for name in changed} - given:
        given = given | more
    return given


def _is_a_step(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt | ast.comprehension | ast.NamedExpr) and not isinstance(node, _FUNCTIONS)


def _changed_in(step: ast.AST) -> set[str]:
    changed: set[str] = set()
    for node in ast.walk(step):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            changed |= _names(node)
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            changed.add(node.name)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):  # Called for its effect.
            call = node.value
            if isinstance(call.func, ast.Attribute):
                changed |= _names(call.func)
            else:
                changed |= {argument.id for argument in call.args if isinstance(argument, ast.Name)}
    return changed


def _all_but_wires(call: ast.Call, method: str) -> Iterator[ast.expr]:
    named = [
        *zip(parameter_names(method), call.args, strict=False),
        *((each.arg or "", each.value) for each in call.keywords),
    ]
    for name, argument in named:
        if not any(word in name for word in _WORDS_FOR_WIRES):
            yield argument


def _makes_standard_gate(argument: ast.expr) -> bool:
    return isinstance(argument, ast.Call) and getattr(argument.func, "id", None) in _standard_classes()


@functools.cache
def _standard_classes() -> set[str]:
    return {gate.base_class.__name__ for gate in STANDARD.values()}


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
