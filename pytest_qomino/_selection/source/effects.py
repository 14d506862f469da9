"""What a statement does to state that outlives it, as far as its syntax tells."""

from pytest_qomino._selection.source.syntax import Function, chain, last_name
from pytest_qomino._selection.unmocked import ast, re

_CHANGES_SETTING = re.compile(
    r"(set|add|register|unregister|install|enable|disable|reset|remove[A-Z_]|\w*[cC]onfig|init|put)\w*"
    r"|use|rc|chdir|umask|tzset|update|insert|append|extend|clear|pop"
)
_RETURNS_OLD_SETTING = re.compile(r"(set(?!diff|xor)|register|install)\w+|enable|disable")
# Any other call that is made only for its effect counts as a setting.
_SETS_NOTHING = re.compile(
    r"\w*(assert|check|valid|print|seed)\w*|[A-Z]\w*|debug|info|warn|warning|error|exception|critical|log"
    r"|(write|dump|save)\w*|flush|sleep|exit|collect|run"
)
# These act on files, which are watched, or on the test. pytest puts the filters of warnings back.
_WATCHED = frozenset(
    {"os", "shutil", "pathlib", "subprocess", "pytest", "hypothesis", "pytest_qomino", "warnings"}
)
_HANDS_OUT_SETTINGS = re.compile(r"(get|current|default_(?!rng)|instance|global)\w*")


class Libraries:
    """Knows which names of one file stand for an imported package, or for something that one handed out."""

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}
        self._locals: set[str] = set()
        self._is_in_function = False
        self._lines_for_scripts = range(0)

    def inside(self, parameters: set[str]) -> "Libraries":
        """Return the same for the body of a function."""
        inner = Libraries()
        inner._packages = {
            name: package for name, package in self._packages.items() if name not in parameters
        }
        inner._locals, inner._is_in_function = set(parameters), True
        return inner

    def configured_by(self, node: ast.stmt) -> set[str]:
        """Return the packages whose settings a statement may change, as ``logging.disable()`` does.

        Call this for each statement in turn, since it also learns what imports and assignments bind.
        """
        if isinstance(node, ast.If) and _is_main_guard(node.test):
            self._lines_for_scripts = range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
        if node.lineno in self._lines_for_scripts:
            return set()
        changed: list[ast.expr] = []
        result = node.value if isinstance(node, ast.Assign | ast.Return) else None
        if isinstance(result, ast.Call) and _RETURNS_OLD_SETTING.fullmatch(last_name(result)):
            changed.append(result)
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                self._packages[alias.asname or package] = package
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                self._packages[alias.asname or alias.name] = node.module.partition(".")[0]
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.Delete):
            targets = [node.target] if isinstance(node, ast.AugAssign) else node.targets
            changed += [target for target in targets if isinstance(target, ast.Attribute | ast.Subscript)]
            if isinstance(node, ast.Assign) and isinstance(targets[0], ast.Name):
                self._locals.add(targets[0].id)
                self._note_alias(targets[0].id, node.value)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            names = chain(node.value)
            if names == ["setattr"]:
                changed = node.value.args[:1]
            elif names and names[0] in self._packages and self._may_be_setting(names, node.value):
                changed = [node.value]
        # The environment is watched variable by variable.
        chains = [names for names in map(chain, changed) if names and "environ" not in names]
        return {self._packages[names[0]] for names in chains if names[0] in self._packages}

    def needs_only(self, package: str, node: ast.stmt) -> bool:
        """Tell whether a statement is made of nothing but literals and names from this package."""
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        return all(self._packages.get(name) == package for name in names)

    def _may_be_setting(self, names: list[str], call: ast.Call) -> bool:
        if _CHANGES_SETTING.fullmatch(names[-1]):
            return True
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if isinstance(owner, ast.Call) and last_name(owner)[:1].isupper():
            return False  # As with QuantumCircuit(1).x(0), the effect is on an object that was just made.
        # As with shuffle(items), the effect is on what it is given.
        used = {each.id for each in ast.walk(call) if isinstance(each, ast.Name)} - self._packages.keys()
        is_given_a_variable = self._is_in_function and not used.isdisjoint(self._locals)
        is_watched = self._packages.get(names[0]) in _WATCHED
        return not (is_given_a_variable or is_watched or _SETS_NOTHING.fullmatch(names[-1]))

    def _note_alias(self, name: str, value: ast.expr) -> None:
        names = chain(value)
        if not names or names[0] not in self._packages:
            return
        if not isinstance(value, ast.Call) or _HANDS_OUT_SETTINGS.fullmatch(names[-1]):
            self._packages[name] = self._packages[names[0]]


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def overwritten_first(node: Function) -> set[str]:
    """Return the attributes that a function assigns, unread, before it calls or tests anything."""
    assigned, read = set(), set[str]()
    for statement in node.body:
        if not isinstance(statement, ast.Assign | ast.Expr):
            break
        inner = list(ast.walk(statement.value))
        if any(isinstance(each, ast.Call) and chain(each)[:1] != ["super"] for each in inner):
            break
        read.update(each.attr for each in inner if isinstance(each, ast.Attribute))
        if isinstance(statement, ast.Assign):
            assigned |= {each.attr for each in statement.targets if isinstance(each, ast.Attribute)} - read
    return assigned
