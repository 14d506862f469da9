"""Ordinary slips in one line of Python, and the lines that count as finding each."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

_OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.RShift: [ast.LShift],
    ast.BitAnd: [ast.BitOr],
}


class Slip(NamedTuple):
    """`kind` is "bound", "index", "operator", "constant" or "deleted". Lines keep their numbers."""

    kind: str
    line: int
    text: str
    source: str


def slips_in(source: str) -> list[Slip]:
    """Return every distinct slip in the bodies of the functions."""
    lines, found = source.splitlines(), {}
    for function in ast.parse(source).body:
        for statement in ast.walk(function) if isinstance(function, ast.FunctionDef) else ():
            if not isinstance(statement, (ast.Expr, ast.Assign, ast.For, ast.If, ast.With)):
                continue
            number, old = statement.lineno, lines[statement.lineno - 1]
            changes = [("deleted", " " * statement.col_offset + "pass")] * isinstance(statement, ast.Expr)
            head = _head(statement)
            for kind, node, new in _changes(head, _numbers(function, number), isinstance(statement, ast.For)):
                text = ast.unparse(_replaced(head, node, new))
                changes.append((kind, old[: head.col_offset] + text + old[head.end_col_offset :]))
            for kind, text in changes:
                edited = "\n".join([*lines[: number - 1], text, *lines[number:]]) + "\n"
                found.setdefault((number, text), Slip(kind, number, text.strip(), edited))
    return sorted(found.values(), key=lambda slip: slip[1:3])


def right_lines(source: str, slip: Slip) -> set[int]:
    """Return the edited line and the gate calls that it feeds; for a deleted line, those on either side.

    A line feeds the calls in its body, and those that read what it sets or passes as an argument.
    """
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    function = next(one for one in functions.values() if one.lineno <= slip.line <= one.end_lineno)
    statements = _statements(function)
    edited = next(statement for statement in statements if statement.lineno == slip.line)
    if slip.kind == "deleted":
        calls = [statement for statement in statements if _is_call(statement)]
        index, lines = calls.index(edited), set()
        for statement, end in zip(
            calls[max(0, index - 1) : index + 2], (-1, 0, 0)[not index :], strict=False
        ):
            helper = functions.get(getattr(getattr(_head(statement), "func", None), "id", None))
            lines |= {
                statement.lineno,
                *([helper.body[end].lineno] if helper and statement is not edited else []),
            }
        return lines
    new = next(
        n for n in ast.walk(ast.parse(slip.source)) if isinstance(n, ast.stmt) and n.lineno == slip.line
    )
    lines, changed = {slip.line}, {call.func.id: call for call in _calls_of(functions, new)}
    for call in _calls_of(functions, edited):
        callee, other = functions[call.func.id], changed.get(call.func.id, call)
        triples = zip(callee.args.args, call.args, other.args, strict=True)
        lines |= _fed(
            functions, _statements(callee), {p.arg for p, a, b in triples if ast.dump(a) != ast.dump(b)}
        )
    lines |= {statement.lineno for statement in ast.walk(edited) if _is_call(statement)}
    for statement in ast.walk(edited) if isinstance(edited, ast.For) else ():
        if _is_call(statement) and (helper := functions.get(getattr(_head(statement).func, "id", None))):
            lines |= {inner.lineno for inner in helper.body}
    names = _names(edited.targets[0]) if isinstance(edited, ast.Assign) else set()
    return lines | _fed(functions, statements[statements.index(edited) + 1 :], names)


def _fed(functions: dict[str, ast.FunctionDef], statements: list[ast.stmt], names: set[str]) -> set[int]:
    lines = set()
    for statement in statements:
        if names & _names(_head(statement)):
            lines |= {inner.lineno for inner in ast.walk(statement) if _is_call(inner)}
            for call in _calls_of(functions, statement):
                pairs = zip(functions[call.func.id].args.args, call.args, strict=True)
                passed = {parameter.arg for parameter, argument in pairs if names & _names(argument)}
                lines |= _fed(functions, _statements(functions[call.func.id]), passed)
            if isinstance(statement, ast.Assign) and "circuit" not in _names(statement.targets[0]):
                names = names | _names(statement.targets[0])
    return lines


def _statements(function: ast.FunctionDef) -> list[ast.stmt]:
    return sorted((n for n in ast.walk(function) if isinstance(n, ast.stmt)), key=lambda n: n.lineno)[1:]


def _calls_of(functions: dict[str, ast.FunctionDef], statement: ast.stmt) -> list[ast.Call]:
    return [
        n
        for n in ast.walk(_head(statement))
        if isinstance(n, ast.Call) and getattr(n.func, "id", "") in functions
    ]


def _is_call(node: ast.AST) -> bool:
    return isinstance(node, (ast.Expr, ast.With))


def _names(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _head(statement: ast.stmt) -> ast.expr:
    if isinstance(statement, ast.With):
        return statement.items[0].context_expr
    return next(getattr(statement, name) for name in ("iter", "test", "value") if hasattr(statement, name))


def _numbers(function: ast.FunctionDef, line: int) -> list[str]:
    """Return the names that could be taken for each other: arguments, and variables set so far."""
    stored = [
        n.id
        for n in ast.walk(function)
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.lineno < line
    ]
    return sorted({*stored, *(argument.arg for argument in function.args.args)} - {"circuit", "_"})


def _changes(head: ast.expr, names: list[str], is_bound: bool) -> Iterator[tuple[str, ast.AST, ast.AST]]:
    def kind(otherwise: str) -> str:
        return "bound" if is_bound else otherwise

    if getattr(getattr(head, "func", None), "id", None) == "QuantumCircuit":
        return
    for node in ast.walk(head):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            yield from ((kind("constant"), node, ast.Constant(node.value + step)) for step in (1, -1))
        elif isinstance(node, ast.Name) and node.id in names:
            yield from ((kind("index"), node, ast.Name(name)) for name in names if name != node.id)
            yield from (
                (kind("index"), node, ast.BinOp(node, op(), ast.Constant(1))) for op in (ast.Add, ast.Sub)
            )
        elif isinstance(node, ast.BinOp):
            for operator in _OPERATORS.get(type(node.op), ()):
                yield kind("operator"), node, ast.BinOp(node.left, operator(), node.right)
            yield from ((kind("operator"), node, side) for side in (node.left, node.right))
        elif isinstance(node, ast.UnaryOp):
            yield kind("operator"), node, node.operand
        elif isinstance(node, ast.Compare):
            yield kind("operator"), node, ast.Compare(node.left, [ast.NotEq()], node.comparators)
        elif isinstance(node, ast.Call):
            if getattr(node.func, "id", None) in ("reversed", "sqrt"):
                yield kind("operator"), node, node.args[0]
            if getattr(node.func, "attr", None) == "inverse":
                yield kind("operator"), node, node.func.value
            if getattr(node.func, "id", None) == "range" and len(node.args) == 1:
                yield "bound", node, ast.Call(node.func, [ast.Constant(1), *node.args], [])
            if len(node.args) > 1:
                yield (
                    kind("index"),
                    node,
                    ast.Call(node.func, [*node.args[:-2], *node.args[:-3:-1]], node.keywords),
                )


def _replaced(head: ast.expr, old: ast.AST, new: ast.AST) -> ast.AST:
    return copy.deepcopy(head, {id(old): new})
