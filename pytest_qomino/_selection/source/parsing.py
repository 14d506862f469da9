"""Read a file's outline in one pass. Comments, layout and line endings change none of its digests."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_qomino._selection.parts import digest
from pytest_qomino._selection.source import effects, syntax
from pytest_qomino._selection.source.outline import CodeBlock, Outline
from pytest_qomino._selection.unmocked import ast, gc, re

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.ClassDef, ast.Import, ast.ImportFrom)
_DOTTED_NAME = re.compile(r"[A-Za-z_][\w.:]{0,200}")
_FILE_NAME = re.compile(r"(?:\S{0,200}/)?([\w.+-]{1,100})")
_SUFFIX_OF_PATTERN = re.compile(r"(?:^[_-]|[*}%])[\w-]{0,100}(\.\w+)$")
_FORMATTED_ATTRIBUTE = re.compile(r"\.(\w+)[}!:]")
_FOUND_BY_NAME = re.compile(r"__\w+__|pytest_|(async_?)?(set_?up|tear_?down)|load_tests", re.IGNORECASE)
_CALLED_BY_SUBCLASSING = ("__init_subclass__", "__class_getitem__")
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_BUILTINS = frozenset(dir(sys.modules["builtins"]))
_FIELDS: dict[type, tuple[str, ...]] = {}


def parse(path: str, content: bytes) -> Outline | None:
    """Return the outline of a file, or None if Python cannot parse it."""
    was_collecting = gc.isenabled()
    gc.disable()  # A tree's many nodes would set off collections, and it holds no cycle.
    try:
        with warnings.catch_warnings(record=True, action="always") as given:
            tree = ast.parse(content)
        outline = _Reader(path, tree).outline
    except (SyntaxError, ValueError, RecursionError):
        return None
    finally:
        if was_collecting:
            gc.enable()
    outline.num_warnings = len(given)
    return outline


@dataclass(slots=True)
class _Scope:
    """What one pass over some nodes gathers.

    Attributes:
        targets: The variables whose attributes are assigned, as ``a`` in ``a.b = 1``.
        assigned: Those attributes. `read` holds the attributes that are used in any other way.
    """

    block: CodeBlock
    prefix: str = ""
    tokens: list[str] = field(default_factory=list)
    loaded: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    read: set[str] = field(default_factory=set)
    yields: bool = False


class _Reader:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self._top = CodeBlock(path, "", "")
        self._holds_tests = bool(_TEST_FILE.search(path))
        self._docs: list[str] = []
        self._defined = set(_BUILTINS)
        self._begun_on: dict[tuple[CodeBlock, int], int] = {}
        self._libraries = effects.Libraries()
        outline = self.outline = Outline(self._top)
        scope = _Scope(self._top)
        self._read_definitions(tree.body, scope, None)
        outline.used |= scope.loaded
        self._top.names |= scope.loaded | scope.bound
        outline.skeleton, outline.docs = _digest(scope.tokens), _digest(self._docs)

    def _read_definitions(self, body: list[ast.stmt], scope: _Scope, owner: ast.ClassDef | None) -> None:
        for node in body:
            if isinstance(node, _FUNCTIONS) and (self._is_test(node) or self._is_plain(node, owner, scope)):
                self._read_plain_function(node, scope)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                self._docs.append(text := repr(node.value.value))
                if owner is not None and node is body[0]:  # A library may read it from the class.
                    self.outline.headers[scope.prefix + "__doc__"] = _digest([text])
            elif owner is None and syntax.is_version(node) and isinstance(node.value, ast.Constant):
                # Like a function, it concerns only those who name it.
                self.outline.headers[syntax.VERSION] = _digest([repr(node.value.value)])
                self._docs.append(repr(node.value.value))
            elif not isinstance(node, ast.Pass):
                self._visit(node, scope)
                if sys.version_info >= (3, 15) and isinstance(node, ast.Import | ast.ImportFrom):
                    self.outline.lazy_imports.update(syntax.imported_modules(node))
            self._defined |= syntax.bound_names(node)

    def _is_test(self, node: syntax.Function) -> bool:
        return self._holds_tests and node.name.startswith("test") and syntax.is_only_marked(node)

    def _is_plain(self, node: syntax.Function, owner: ast.ClassDef | None, scope: _Scope) -> bool:
        if owner is None:
            if node.decorator_list or _FOUND_BY_NAME.match(node.name):
                return False
        elif scope.prefix.count(".") > 1 or not _is_plain_method(node, owner):
            return False
        evaluated: list[ast.AST] = [*syntax.defaults(node), *node.decorator_list]
        if "annotations" not in self._defined:  # From __future__.
            evaluated += filter(None, [node.args, node.returns])
        return not any(
            type(inner) is ast.Call or (type(inner) is ast.Name and inner.id not in self._defined)
            for part in evaluated
            for inner in ast.walk(part)
        )

    def _read_plain_function(self, node: syntax.Function, scope: _Scope) -> None:
        header = _Scope(CodeBlock("", "", ""))
        block = self._read_function(node, scope, header)
        names = header.loaded | header.block.names
        self._top.names |= names
        self._docs += [block.key, ast.get_docstring(node, clean=False) or "", *header.tokens]
        if self._is_test(node):
            # A test's marks and fixtures concern that test alone.
            block.digest = _digest([block.digest, *header.tokens])
            block.names |= names
            block.patterns |= header.block.patterns
            self.outline.headers[block.key], self.outline.header_names[block.key] = "", set()
        else:
            defaults = syntax.names(syntax.defaults(node))
            block.names |= defaults
            self.outline.used |= defaults
            self.outline.headers[block.key] = _digest([str(len(scope.tokens)), *header.tokens])
            looked_up = header.block.names if "annotations" not in self._defined else defaults
            self.outline.header_names[block.key] = looked_up - self._defined - {"setter", "deleter"}

    def _read_function(self, node: syntax.Function, outer: _Scope, header: _Scope) -> CodeBlock:
        """Read the signature and decorators into `header`, and the body into a new block."""
        header.tokens += [type(node).__name__, node.name]
        for child in (*node.decorator_list, node.args, node.returns, *getattr(node, "type_params", ())):
            if child is not None:
                self._visit(child, header)
        key, count = outer.prefix + node.name, 1
        while key in self.outline.blocks:
            count += 1
            key = f"{outer.prefix}{node.name}#{count}"
        block = self.outline.blocks[key] = CodeBlock(self._top.path, key, node.name)
        block.owner = outer.prefix.removeprefix(outer.block.key + ".").rstrip(".").rpartition(".")[2]
        scope = _Scope(block, key + ".")
        parameters = syntax.parameters(node)
        outside, self._libraries = self._libraries, self._libraries.inside(parameters)
        for statement in node.body:
            self._visit(statement, scope)
        self._libraries = outside
        header.tokens.append("generator" if scope.yields else "function")
        block.shares_line = _shares_line(node)
        if block.shares_line:
            self.outline.lines.setdefault(node.lineno, (block, 1))
        arguments = parameters - {"self", "cls"}
        block.digest = _digest(scope.tokens)
        block.names |= scope.loaded - scope.bound - parameters
        block.is_decorated = syntax.may_be_called_by_decorator(node)
        block.calls_argument = not scope.called.isdisjoint(arguments & scope.loaded)
        block.overwrites = scope.assigned - scope.read
        block.overwrites_first = effects.overwritten_first(node) if scope.assigned else set()
        block.only_sets = scope.targets - scope.loaded
        block.names |= block.only_sets - scope.bound - parameters
        return block

    def _visit(self, node: ast.AST, scope: _Scope) -> None:
        tokens, kind = scope.tokens, type(node)
        if isinstance(node, ast.Name):
            tokens.append(node.id)
            (scope.loaded if type(node.ctx) is ast.Load else scope.bound).add(node.id)
            return
        if isinstance(node, ast.Constant):
            # hex() has no limit on digits, unlike repr().
            tokens.append(hex(node.value) if type(node.value) is int else repr(node.value))
            if type(node.value) is str:
                scope.block.names.update(_names_in(node.value))
            elif type(node.value) is bytes:  # As ctypes takes names.
                scope.block.names.update(_names_in(node.value.decode("latin-1")))
            return
        if isinstance(node, ast.stmt):
            if self._visit_statement(node, scope):
                return
        elif isinstance(node, ast.Attribute):
            self._note_attribute(node, scope)
            if type(node.ctx) is ast.Store and isinstance(node.value, ast.Name) and scope.block.key:
                tokens += ["<Attribute", node.value.id, repr(node.attr)]
                scope.targets.add(node.value.id)
                return
        elif isinstance(node, ast.Call):
            _note_call(node, scope)
        elif isinstance(node, ast.MatchClass):
            scope.block.names.update(node.kwd_attrs)
        elif kind is ast.Yield or kind is ast.YieldFrom:
            scope.yields = True
        if (fields := _FIELDS.get(kind)) is None:
            fields = _FIELDS[kind] = tuple(name for name in kind._fields if name != "ctx")
        tokens.append("<" + kind.__name__)
        for name in fields:
            value = getattr(node, name, None)
            if type(value) is list:
                for member in value:
                    if isinstance(member, ast.AST):
                        self._visit(member, scope)
                    else:
                        tokens.append(repr(member))
                tokens.append("]")
            elif isinstance(value, ast.AST):
                self._visit(value, scope)
            else:
                tokens.append(repr(value))

    def _note_attribute(self, node: ast.Attribute, scope: _Scope) -> None:
        # An object's own dictionary lists no functions.
        if node.attr != "__dict__" or getattr(node.value, "id", "") not in ("self", "other"):
            scope.block.names.add(node.attr)
        (scope.assigned if type(node.ctx) is ast.Store else scope.read).add(node.attr)
        if scope.block is self._top:
            self.outline.used.add(node.attr)

    def _visit_statement(self, node: ast.stmt, scope: _Scope) -> bool:
        """Note what a statement is, and return whether its children are read too."""
        block = scope.block
        for package in self._libraries.configured_by(node):
            block.configures[package] = block.configures.get(package, 0) | 1 << block.num_statements
            block.computes_setting |= not self._libraries.needs_only(package, node)
        if block is self._top and syntax.is_version(node):
            self.outline.version_lines.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
        if block is not self._top:
            # Statements that begin on one line count as having run together.
            mask = self._begun_on.get((block, node.lineno), 0) | 1 << block.num_statements
            self._begun_on[block, node.lineno] = mask
            block.num_statements += 1
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                self.outline.lines[line] = block, mask
        elif isinstance(node, _DEFINITIONS):
            for name, mentions in syntax.definitions(node):
                self.outline.aliases.setdefault(name, set()).update(mentions)
        if isinstance(node, _FUNCTIONS):
            if block is not self._top and _shares_line(node):
                return False  # Its lines cannot be told from those of the function around it.
            inner = self._read_function(node, scope, scope)
            inner.names |= syntax.names(syntax.defaults(node))
            scope.tokens.append(repr(ast.get_docstring(node, clean=False)))
            block.names.add(node.name)
            return True
        if isinstance(node, ast.ClassDef):
            self._read_class(node, scope)
            return True
        if syntax.renames_lookup(node):
            block.patterns.add(syntax.ANY_NAME)
        if isinstance(node, ast.ImportFrom):
            block.names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Import) and block is not self._top:
            block.names.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.AugAssign):  # It reads what it assigns.
            scope.read.add(syntax.last_name(node.target))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            block.names.update(node.names)
        return False

    def _read_class(self, node: ast.ClassDef, scope: _Scope) -> None:
        scope.tokens += ["<class", node.name]
        for children in (node.decorator_list, node.bases, node.keywords, getattr(node, "type_params", ())):
            for child in children:
                if children is node.bases and isinstance(child, ast.Name):
                    scope.tokens.append(child.id)
                    scope.block.names.add(child.id)
                else:
                    self._visit(child, scope)
            scope.tokens.append("]")
        prefix, scope.prefix = scope.prefix, f"{scope.prefix}{node.name}."
        if scope.block is self._top:
            outside = set(self._defined)
            self._read_definitions(node.body, scope, node)
            self._defined = outside
        else:
            for statement in node.body:
                self._visit(statement, scope)
        scope.prefix = prefix
        scope.tokens.append("]")


def _names_in(text: str) -> list[str]:
    """Return the attributes, and the name or suffix of a file, that a string may stand for."""
    names = _FORMATTED_ATTRIBUTE.findall(text) if "}" in text else []
    if _DOTTED_NAME.fullmatch(text):
        names += text.replace(":", ".").split(".")
    if file := _FILE_NAME.fullmatch(text):
        names.append(file[1])
    names += _SUFFIX_OF_PATTERN.findall(text)
    return names


def _note_call(node: ast.Call, scope: _Scope) -> None:
    name = syntax.last_name(node.func)
    scope.called.add(name)
    block = scope.block
    block.patterns |= syntax.looked_up(node, name)
    statement = (1 << block.num_statements) >> 1  # The latest, and none at the top of a file.
    for given in _handed_on(node) if name != "partial" else ():
        block.hands_on[given] = block.hands_on.get(given, 0) | statement


def _handed_on(call: ast.Call) -> Iterator[str]:
    """Yield the names that a call is given, also inside a lambda or a ``partial``."""
    for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
        if isinstance(argument, ast.Name | ast.Attribute):
            yield syntax.last_name(argument)
        elif isinstance(argument, ast.Lambda):
            yield from syntax.names([argument])
        elif isinstance(argument, ast.Call) and syntax.last_name(argument) == "partial":
            yield from _handed_on(argument)


def _is_plain_method(node: syntax.Function, owner: ast.ClassDef) -> bool:
    is_special = node.name.startswith("__") and node.name.endswith("__")
    if node.name in _CALLED_BY_SUBCLASSING or (not is_special and _FOUND_BY_NAME.match(node.name)):
        return False
    is_dataclass = [syntax.last_name(decorator) for decorator in owner.decorator_list] == ["dataclass"]
    is_ordinary_class = not is_special if is_dataclass else syntax.is_only_marked(owner)
    return is_ordinary_class and syntax.is_ordinary_method(node)


def _shares_line(node: syntax.Function) -> bool:
    first = node.body[0]
    if len(node.body) == 1 and isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
        return True  # A docstring alone compiles to code on the line of the def.
    return first.lineno == node.lineno


def _digest(tokens: list[str]) -> str:
    return digest("\0".join(tokens))
