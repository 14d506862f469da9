"""Small questions about a syntax tree."""

from collections.abc import Iterable, Iterator
from typing import TypeGuard

from pytest_qomino._selection.unmocked import ast, re

Function = ast.FunctionDef | ast.AsyncFunctionDef

ANY_NAME = "*"
VERSION = "__version__"
LOOKUPS = {"getattr": 1, "hasattr": 1, "delattr": 1, "getattr_static": 1, "attrgetter": 0, "methodcaller": 0}
LOOKUPS |= {"__getattribute__": -1, "__subclasses__": 0}
"""Functions that find an attribute by its name, and the position of that argument."""
PATCHES = frozenset({"setattr", "object", "spy"})
"""The same as methods of ``monkeypatch``, ``mock.patch`` and ``mocker``, with the name in second place."""

_TEST_DECORATORS = re.compile(
    r"\b(mark|patch|given|example|settings|seed|skip\w*|expectedFailure|parametrize|data|idata|unpack)\b"
)
_ONLY_LABELS = frozenset({"abstractmethod", "overload"})
_METHOD_DECORATORS = frozenset(
    {"cached_property", "classmethod", "deleter", "final", "override", "property", "setter", "staticmethod"}
)


def last_name(node: ast.expr) -> str:
    """Return ``c`` for ``a.b.c``, ``c(...)`` and ``c[...]``; or nothing if the expression has no name."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def looked_up(node: ast.Call, name: str) -> set[str]:
    """Return patterns for the attributes that a call of `name` finds by a name that is not a literal."""
    if name in LOOKUPS or (name in PATCHES and isinstance(node.func, ast.Attribute) and len(node.args) > 1):
        position = LOOKUPS.get(name, 1)
        arguments = node.args if name == "attrgetter" else node.args[position:][:1]
        if name in PATCHES and isinstance(node.args[0], ast.Constant):  # A dotted name, then the new value.
            return set()
        patterns = {pattern.rpartition(".")[2] for pattern in map(_name_pattern, arguments)} or {ANY_NAME}
        return {pattern for pattern in patterns if ANY_NAME in pattern}
    is_passed_on = any(type(argument) is ast.Name and argument.id in LOOKUPS for argument in node.args)
    return {ANY_NAME} if is_passed_on else set()  # As in reduce(getattr, names, module).


def renames_lookup(node: ast.stmt) -> bool:
    """Tell whether a statement gives ``getattr`` or its like another name, which we cannot follow."""
    if isinstance(node, ast.ImportFrom):
        return any(alias.asname and alias.name in LOOKUPS for alias in node.names)
    value = node.value if isinstance(node, ast.Assign) else None
    return isinstance(value, ast.Name | ast.Attribute) and last_name(value) in LOOKUPS


def imported_modules(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    module = "." * node.level + (node.module or "")
    prefix = module + "." if node.module else module
    return [module, *(prefix + alias.name for alias in node.names)]


def _name_pattern(node: ast.expr) -> str:
    """Return a shell pattern for the strings that an expression can give, as ``rule_*`` for an f-string."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(values):
            return "".join(map(_name_pattern, values))
        case ast.BinOp(left, ast.Add(), right):
            return _name_pattern(left) + _name_pattern(right)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod()):
            return text.partition("%")[0] + ANY_NAME
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return text.partition("{")[0] + ANY_NAME
    return ANY_NAME


def parameters(node: Function) -> set[str]:
    given = node.args
    return {
        p.arg for p in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg) if p
    }


def is_only_marked(node: Function | ast.ClassDef) -> bool:
    """Return whether each decorator is one that configures a test, and so touches nothing else."""
    return all(_TEST_DECORATORS.search(".".join(chain(decorator))) for decorator in node.decorator_list)


def is_ordinary_method(node: Function) -> bool:
    return _METHOD_DECORATORS.issuperset(map(last_name, node.decorator_list))


def may_be_called_by_decorator(node: Function) -> bool:
    return not _METHOD_DECORATORS.issuperset({*map(last_name, node.decorator_list)} - _ONLY_LABELS)


def defaults(node: Function) -> list[ast.expr]:
    return [*node.args.defaults, *filter(None, node.args.kw_defaults)]


def is_version(node: ast.stmt) -> TypeGuard[ast.Assign | ast.AnnAssign]:
    """Tell whether a statement gives ``__version__`` a literal, or the result of a call of ``version``."""
    if not isinstance(node, ast.Assign | ast.AnnAssign) or bound_names(node) != {VERSION}:
        return False
    is_lookup = isinstance(node.value, ast.Call) and last_name(node.value).endswith("version")
    return is_lookup or isinstance(node.value, ast.Constant)


def bound_names(node: ast.stmt) -> set[str]:
    """Return the names that are sure to exist after a statement."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, Function | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return {target.id for target in targets if isinstance(target, ast.Name)}
    return set()


def definitions(
    node: ast.Assign | ast.AnnAssign | ast.AugAssign | ast.ClassDef | ast.Import | ast.ImportFrom,
) -> Iterator[tuple[str, set[str]]]:
    """Yield each name that a statement binds, with the names that using it may reach."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield from ((alias.asname, {*alias.name.split(".")}) for alias in node.names if alias.asname)
    elif isinstance(node, ast.ClassDef):
        yield node.name, names([*node.bases, *node.keywords, *node.decorator_list])
    elif node.value is not None:
        mentions = names([node.value])
        for name in names(node.targets if isinstance(node, ast.Assign) else [node.target]):
            yield name, mentions


def names(nodes: Iterable[ast.AST]) -> set[str]:
    inner = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))
    return {n.id if isinstance(n, ast.Name) else n.attr for n in inner}


def chain(node: ast.expr) -> list[str]:
    """Return ``["a", "b", "c"]`` for ``a.b[0].c``; or nothing if it does not start with a name."""
    found = []
    while isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
        if isinstance(node, ast.Attribute):
            found.append(node.attr)
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id, *reversed(found)] if isinstance(node, ast.Name) else []
