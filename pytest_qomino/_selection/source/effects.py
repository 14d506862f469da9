"""Read from a syntax tree what code may do besides return: keep state, be cached, import, alias.

Each answer errs towards yes, which can only select more tests.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef

MUTATORS = frozenset(
    {"add", "append", "extend", "insert", "put", "set", "setattr", "setdefault", "update", "__setitem__"}
    | {"__setattr__"}
)
IMPORTERS = frozenset({"__import__", "entry_points", "import_module", "importorskip", "resolve_name"})
WRAPPER = re.compile(r"cache|memo|lazy|once|singleton|jit|vectorize|cfunc", re.IGNORECASE)

_TEST_DECORATORS = re.compile(
    r"\b(mark|patch|given|example|settings|seed|skip\w*|expectedFailure|parametrize|data|idata|unpack)\b"
)
_TRANSPARENT_DECORATORS = frozenset(
    {"abstractmethod", "asynccontextmanager", "classmethod", "composite", "contextmanager", "deleter"}
    | {"final", "fixture", "getter", "hookimpl", "overload", "override", "property", "setter"}
    | {"staticmethod", "wraps"}
)
_CONTAINER = re.compile(r"cache|memo|store|table|registry|known|pool|saved", re.IGNORECASE)
_BRANCHES = (ast.If, ast.IfExp, ast.Try, ast.While, ast.BoolOp, ast.With, ast.Match)


def last_name(node: ast.expr) -> str:
    """Return ``c`` for ``a.b.c``, ``c(...)`` and ``c[...]``; or nothing if the expression has no name."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def text_argument(node: ast.Call, position: int) -> str:
    """Return the argument in this position if it is a literal string, or else nothing."""
    argument = node.args[position] if position < len(node.args) else None
    return argument.value if isinstance(argument, ast.Constant) and isinstance(argument.value, str) else ""


def prepares_once(node: ast.If) -> bool:
    """Return whether this reads like ``if self._table is None: self._fill()``."""
    test = node.test
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        subject = test.operand
    elif isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is | ast.NotIn):
        subject = test.left if isinstance(test.ops[0], ast.Is) else test.comparators[0]
    else:
        return False
    if not isinstance(subject, ast.Attribute) and last_name(subject) != "hasattr":
        return False
    calls = [s.value.func for s in node.body if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)]
    return any(_chain(call)[:-1] in (["self"], ["cls"]) for call in calls)


def parameters(node: Function) -> set[str]:
    given = node.args
    return {
        p.arg for p in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg) if p
    }


def is_only_marked(node: Function) -> bool:
    """Return whether each decorator is one that configures a test, and so touches nothing else."""
    return all(_TEST_DECORATORS.search(".".join(_chain(decorator))) for decorator in node.decorator_list)


def wrappers(node: Function) -> frozenset[str]:
    """Return the names of the decorators that may answer a call without running the body."""
    if node.name.startswith("test") and is_only_marked(node):
        return frozenset()
    return frozenset(map(last_name, node.decorator_list)) - _TRANSPARENT_DECORATORS


def imported_modules(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    module = "." * node.level + (node.module or "")
    prefix = module + "." if node.module else module
    return [module, *(prefix + alias.name for alias in node.names if alias.name != "*")]


def definitions(
    node: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.ClassDef | ast.ImportFrom,
) -> Iterator[tuple[str, set[str]]]:
    """Yield each name that a statement binds, with the names that using it may reach."""
    if isinstance(node, ast.ImportFrom):
        yield from ((alias.asname, {alias.name}) for alias in node.names if alias.asname)
    elif isinstance(node, ast.ClassDef):
        yield node.name, _names([*node.bases, *node.keywords, *node.decorator_list])
    elif node.value is not None:
        mentions = _names([node.value])
        for name in _names(node.targets if isinstance(node, ast.Assign) else [node.target]):
            yield name, mentions


class Stores(NamedTuple):
    """Where a function stores what may outlive a test.

    Attributes:
        lines: The lines that store into a global, a closure or a class, or into a cache that is passed in.
        names: The names of what they store into.
        lazy_lines: The lines that fill an attribute of ``self`` that the function also reads, in a branch.
    """

    lines: set[int]
    names: set[str]
    lazy_lines: set[int]


def stores(node: Function, bound: set[str]) -> Stores:
    nodes = [inner for statement in node.body for inner in _walk_scope(statement)]
    declared = {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    given = parameters(node)
    borrowed = {
        target.id: _chain(n.value)
        for n in nodes
        if isinstance(n, ast.Assign) and _is_lookup(n.value)
        for target in n.targets
        if isinstance(target, ast.Name) and target.id not in given
    }
    local = (bound | given) - declared - _mutable_defaults(node) - {"cls"}
    may_be_lazy = node.name != "__init__" and any(isinstance(n, _BRANCHES) for n in nodes)
    found = Stores(set(), declared & bound, set())
    for inner in nodes:
        if isinstance(inner, ast.Name) and inner.id in declared and isinstance(inner.ctx, ast.Store):
            found.lines.add(inner.lineno)
        elif isinstance(inner, ast.If) and prepares_once(inner):
            (found.lazy_lines if "self" in given else found.lines).add(inner.body[0].lineno)
    for target, is_fill in _targets(nodes):
        chain = _chain(target)
        if is_borrowed := bool(chain) and chain[0] in borrowed:
            chain = borrowed[chain[0]] + chain[1:]
        if not chain:
            continue
        if chain[0] not in local or "__class__" in chain:
            found.lines.add(target.lineno)
            found.names.add(chain[-1])
        elif is_fill and may_be_lazy and chain[0] in given:
            if chain[0] != "self":
                found.lines.update([target.lineno] if _CONTAINER.search(" ".join(chain)) else [])
            elif is_borrowed or _num_mentions(nodes, chain[-1]) > 1:
                found.lazy_lines.add(target.lineno)
    return found


def _mutable_defaults(node: Function) -> set[str]:
    given = node.args
    positional = zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False)
    pairs = [*positional, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
    return {p.arg for p, default in pairs if not isinstance(default, ast.Constant | None)}


def _targets(nodes: list[ast.AST]) -> Iterator[tuple[ast.expr, bool]]:
    """Yield what is stored into, and whether the store is of the kind that fills a cache."""
    updated = {n.target for n in nodes if isinstance(n, ast.AugAssign)}
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield node, node not in updated
        elif isinstance(node, ast.Call) and (name := last_name(node.func)) in MUTATORS:
            if name in ("setattr", "__setattr__") and node.args:
                yield node.args[0], True
            elif isinstance(node.func, ast.Attribute):
                yield node.func.value, name in ("put", "set", "setdefault")


def _is_lookup(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node.func) in ("get", "setdefault", "type", "globals")
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript)


def _num_mentions(nodes: list[ast.AST], name: str) -> int:
    return sum(any(getattr(node, field, None) == name for field in ("id", "attr", "value")) for node in nodes)


def _walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function) or node.body[0].lineno == node.lineno:
            pending.extend(ast.iter_child_nodes(node))


def _chain(node: ast.expr) -> list[str]:
    """Return ``["a", "b", "c"]`` for ``a.b[0].c``; or nothing if it does not start with a name."""
    names = []
    while isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
        if isinstance(node, ast.Attribute):
            names.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id, *reversed(names)] if isinstance(node, ast.Name) else []


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    inner = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
    return {n.id if isinstance(n, ast.Name) else n.attr for n in inner}
