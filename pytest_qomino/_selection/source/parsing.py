"""Read a file's outline in one pass. Comments, layout and line endings change none of its digests."""

import ast
import re
import warnings
from dataclasses import dataclass, field

from pytest_qomino._selection.parts import digest
from pytest_qomino._selection.source import effects
from pytest_qomino._selection.source.outline import COMPUTED_ATTRIBUTE, COMPUTED_IMPORT, Block, Outline

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DOTTED_NAME = re.compile(r"[A-Za-z_][\w.:]{0,200}")
_FOUND_BY_NAME = re.compile(r"__\w+__|pytest_|(async_?)?(set_?up|tear_?down)|load_tests", re.IGNORECASE)
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_FIELDS: dict[type, tuple[str, ...]] = {}


def parse(path: str, content: bytes) -> Outline | None:
    """Return the outline of a file, or None if Python cannot parse it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _Reader(path, ast.parse(content)).outline
    except (SyntaxError, ValueError, RecursionError):
        return None


@dataclass(slots=True)
class _Scope:
    """What one pass over some nodes gathers."""

    block: Block
    prefix: str
    tokens: list[str] = field(default_factory=list)
    loaded: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    may_store: bool = False
    yields: bool = False


class _Reader:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self._top = Block(path, "", "")
        self._holds_tests = bool(_TEST_FILE.search(path))
        self._docs: list[str] = []
        self._passed: set[str] = set()
        outline = self.outline = Outline(self._top)
        scope = _Scope(self._top, "", called=outline.called)
        self._read_definitions(tree.body, scope)
        self._top.names |= scope.loaded
        outline.wrapped |= self._passed & outline.blocks.keys()
        outline.skeleton, outline.docs = _digest(scope.tokens), _digest(self._docs)

    def _read_definitions(self, body: list[ast.stmt], scope: _Scope) -> None:
        for node in body:
            if isinstance(node, _FUNCTIONS) and self._is_plain(node, in_class=bool(scope.prefix)):
                self._read_plain_function(node, scope)
            else:
                self._visit(node, scope)

    def _is_test(self, node: effects.Function) -> bool:
        return self._holds_tests and node.name.startswith("test") and effects.is_only_marked(node)

    def _is_plain(self, node: effects.Function, *, in_class: bool) -> bool:
        if self._is_test(node):
            return True
        if in_class or node.decorator_list or _FOUND_BY_NAME.match(node.name):
            return False
        defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
        return not any(isinstance(inner, ast.Call) for default in defaults for inner in ast.walk(default))

    def _read_plain_function(self, node: effects.Function, scope: _Scope) -> None:
        header = _Scope(Block("", "", ""), "")
        block = self._read_function(node, scope, header)
        names = header.loaded | header.block.names
        scope.called |= header.called
        self._top.names |= names
        self._top.imports |= header.block.imports
        self._docs += [block.key, ast.get_docstring(node, clean=False) or ""]
        if self._is_test(node):
            # A test's marks and fixtures concern that test alone.
            self._docs += header.tokens
            block.digest = _digest([block.digest, *header.tokens])
            block.names |= names
            block.dotted |= header.block.dotted
            self.outline.headers[block.key], self.outline.header_names[block.key] = "", set()
        else:
            self.outline.headers[block.key] = _digest([str(len(scope.tokens)), *header.tokens])
            self.outline.header_names[block.key] = names

    def _read_function(self, node: effects.Function, outer: _Scope, header: _Scope) -> Block:
        """Read the signature and decorators into `header`, and the body into a new block."""
        header.tokens += [type(node).__name__, node.name]
        for child in (*node.decorator_list, node.args, node.returns, *getattr(node, "type_params", ())):
            if child is not None:
                self._visit(child, header)
        header.called.update(map(effects.last_name, node.decorator_list))
        key, count = outer.prefix + node.name, 1
        while key in self.outline.blocks:
            count += 1
            key = f"{outer.prefix}{node.name}#{count}"
        block = self.outline.blocks[key] = Block(self._top.path, key, node.name)
        block.enclosing = outer.block.enclosing or outer.block.name
        block.owner = outer.prefix.removeprefix(outer.block.key + ".").rstrip(".").rpartition(".")[2]
        scope = _Scope(block, key + ".")
        for statement in node.body:
            self._visit(statement, scope)
        header.tokens.append("generator" if scope.yields else "function")
        block.shares_line = _shares_line(node)
        if block.shares_line:
            self.outline.lines.setdefault(node.lineno, (block, 1))
        parameters = effects.parameters(node)
        if scope.may_store:
            stores = effects.stores(node, scope.bound)
            block.store_mask, block.lazy_mask = self._mask(stores.lines), self._mask(stores.lazy_lines)
            block.stores = frozenset(stores.names)
        block.has_arguments = bool(parameters - {"self", "cls"})
        block.digest = _digest(scope.tokens)
        block.names |= scope.loaded - scope.bound - parameters
        calls_variable = not scope.called.isdisjoint({"type", "__class__", *scope.bound, *parameters})
        block.called = {*block.names, block.owner} if calls_variable else scope.called
        block.calls_argument = not scope.called.isdisjoint(parameters & scope.loaded - {"cls"})
        block.wrappers = effects.wrappers(node)
        return block

    def _mask(self, lines: set[int]) -> int:
        return sum({self.outline.lines[line][1] for line in lines})

    def _visit(self, node: ast.AST, scope: _Scope) -> None:
        tokens, kind = scope.tokens, type(node)
        if isinstance(node, ast.Name):
            tokens.append(node.id)
            (scope.loaded if type(node.ctx) is ast.Load else scope.bound).add(node.id)
            return
        if isinstance(node, ast.Constant):
            # hex() has no limit on digits, unlike repr().
            tokens.append(hex(node.value) if type(node.value) is int else repr(node.value))
            if type(node.value) is str and _DOTTED_NAME.fullmatch(node.value):
                scope.block.names.update(node.value.replace(":", ".").split("."))
                if "." in node.value:  # As in mock.patch("package.module.name").
                    scope.block.dotted.add(node.value.replace(":", "."))
            return
        if isinstance(node, ast.stmt):
            if self._visit_statement(node, scope):
                return
        elif isinstance(node, ast.Attribute):
            scope.block.names.add(node.attr)
            scope.may_store |= type(node.ctx) is not ast.Load
        elif isinstance(node, ast.Call):
            self._note_call(node, scope)
        elif isinstance(node, ast.Subscript):
            scope.may_store |= type(node.ctx) is not ast.Load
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

    def _note_call(self, node: ast.Call, scope: _Scope) -> None:
        name = effects.last_name(node.func)
        scope.called.add(name)
        scope.may_store |= name in effects.MUTATORS
        if name == "getattr" and not effects.text_argument(node, 1):
            scope.block.names.add(COMPUTED_ATTRIBUTE)
        elif name in effects.IMPORTERS:
            module = effects.text_argument(node, 0)
            if module and not module.startswith("."):
                scope.block.imports.add(module)
            else:
                scope.block.names.add(COMPUTED_IMPORT)
        elif effects.WRAPPER.search(name):
            self.outline.wrapped.update(map(effects.last_name, node.args))
        elif scope.block is self._top:
            self._passed.update(argument.id for argument in node.args if isinstance(argument, ast.Name))

    def _visit_statement(self, node: ast.stmt, scope: _Scope) -> bool:
        """Note what a statement is, and return whether its children are read too."""
        block = scope.block
        if block is not self._top:
            place = (block, 1 << block.num_statements)
            block.num_statements += 1
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                self.outline.lines[line] = place
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.ClassDef | ast.ImportFrom):
            for name, mentions in effects.definitions(node):
                self.outline.aliases.setdefault(name, set()).update(mentions)
        if isinstance(node, _FUNCTIONS):
            if block is not self._top and _shares_line(node):
                return False  # Its lines cannot be told from those of the function around it.
            self._read_function(node, scope, scope)
            scope.tokens.append(repr(ast.get_docstring(node, clean=False)))
            if block is not self._top:
                block.names.add(node.name)
            return True
        if isinstance(node, ast.ClassDef):
            self._read_class(node, scope)
            return True
        if isinstance(node, ast.Import | ast.ImportFrom):
            block.imports.update(effects.imported_modules(node))
            if isinstance(node, ast.ImportFrom):
                block.names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            block.names.update(node.names)
            scope.may_store = True
        elif isinstance(node, ast.If):
            scope.may_store |= effects.prepares_once(node)
        return False

    def _read_class(self, node: ast.ClassDef, scope: _Scope) -> None:
        scope.tokens += ["<class", node.name]
        for children in (node.decorator_list, node.bases, node.keywords, getattr(node, "type_params", ())):
            for child in children:
                self._visit(child, scope)
            scope.tokens.append("]")
        scope.called.update(map(effects.last_name, node.decorator_list))
        prefix, scope.prefix = scope.prefix, f"{scope.prefix}{node.name}."
        if scope.block is self._top:
            self._read_definitions(node.body, scope)
        else:
            for statement in node.body:
                self._visit(statement, scope)
        scope.prefix = prefix
        scope.tokens.append("]")


def _shares_line(node: effects.Function) -> bool:
    first = node.body[0]
    if len(node.body) == 1 and isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
        return True  # A docstring alone compiles to code on the line of the def.
    return first.lineno == node.lineno


def _digest(tokens: list[str]) -> str:
    return digest("\0".join(tokens))
