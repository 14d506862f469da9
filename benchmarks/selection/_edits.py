"""Random edits to a project. They know nothing of how it was made, nor of how selection works."""

import ast
import posixpath
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchmarks.selection import _projects

_SETTINGS = (
    "filterwarnings = error",
    "xfail_strict = true",
    "log_level = INFO",
    "log_cli_level = INFO",
    "usefixtures = width",
    "python_functions = test_ size",
    "python_files = *.py",
    "markers = fast",
    "pythonpath = . ../v2",
    "testpaths = tests app",
    "consider_namespace_packages = true",
    *(f"addopts = {flags}" for flags in ("-p isolate", "-p no:logging", "-p no:tmpdir", "--runxfail")),
    *(f"addopts = {flags}" for flags in ("--import-mode=importlib", "--noconftest", "--doctest-modules")),
    *(f"addopts = {flags}" for flags in ("--confcutdir=tests/unit", "--log-file-level=INFO", "-W error")),
)
_NEW_FILES = (
    "",
    "raise ImportError",
    "def helper():\n    return 'new'",
    "def test_new():\n    import helpers",
)
_HOOKS = (
    "def pytest_configure(config):\n    import os\n    os.environ['APP_MODE'] = 'hook'",
    "def pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker('fast')",
    "def pytest_runtest_setup(item):\n    assert not item.name.endswith('1')",
)
_SPOILS = {
    "shared fixture spoiled": (
        "bench.append(0)",
        "bench[0].clear()",
        "SHARED[0].append(2)",
        "bench.reverse()",
    ),
    "library state": ("logging.getLogger('app').setLevel(7)",),
    "variable that code sets": ("os.environ['APP_SPOILED'] = 'yes'",),
}
_DATA = ("data/c.txt", "data/two/in.txt", "data/three/in.txt", "data/a.txt", "data/b.txt", "notes.txt")


@dataclass
class State:
    """All that an edit can change. `executable` holds the paths of the files with that mode."""

    files: dict[str, str]
    environment: dict[str, str] = field(default_factory=lambda: {"PYTHONPATH": "../v1"})
    executable: set[str] = field(default_factory=set)


class Editor:
    def __init__(self, state: State, rng: random.Random) -> None:
        self._state, self._files, self._rng = state, state.files, rng

    def edit(self) -> tuple[str, str]:
        """Change the state, and return the kind of edit and what was done."""
        edits: dict[str, Callable[[], str]] = {
            "file": self._file,
            "class": lambda: self._definition("class"),
            "function": lambda: self._definition("function"),
            "method": lambda: self._definition("method"),
            "fixture": lambda: self._definition("fixture"),
            "import": self._import,
            "configuration": self._configuration,
            "data": self._data,
            "environment": self._environment,
            "body": self._body,
            "shared fixture spoiled": lambda: self._spoil("shared fixture spoiled"),
            "lazy column": lambda: self._stored_value("lazy column"),
            "library state": lambda: self._rng.choice([self._spoil, self._stored_value])("library state"),
            "variable that code sets": lambda: self._rng.choice([self._spoil, self._stored_value])(
                "variable that code sets"
            ),
            "native reader": self._native_file,
        }
        kind = self._rng.choices(list(edits), [4, 2, 3, 4, 2, 3, 1.5, 1.5, 1, 2, 2, 2, 2, 2, 2])[0]
        return kind, edits[kind]()

    def _file(self) -> str:
        rng, files = self._rng, self._files
        path = self._python_file()
        folder = posixpath.dirname(rng.choice([self._python_file(), "tests/new/a", "a"]))
        name = rng.choice([*_projects.MODULES, "test_a", "test_c", "test_new"]) + ".py"
        action = rng.choice(["add", "add", "remove", "move", "rename", "copy"])
        new = posixpath.join(posixpath.dirname(path) if action == "rename" else folder, name)
        if action == "add":
            files[new] = rng.choice(_HOOKS if name == "conftest.py" else _NEW_FILES)
            return f"add {new}: {files[new]!r}"
        if action in ("move", "copy"):
            new = posixpath.join(folder, posixpath.basename(path))
        text = files[path] if action == "copy" else files.pop(path)
        if action != "remove":
            files[new] = text
        return f"remove {path}" if action == "remove" else f"{action} {path} to {new}"

    def _definition(self, kind: str) -> str:
        rng = self._rng
        trees = {path: ast.parse(text) for path, text in self._files.items() if path.endswith(".py")}
        bodies: list[tuple[str, Any]] = list(trees.items())
        if kind == "method":
            bodies = [(p, node) for p, tree in bodies for node in tree.body if isinstance(node, ast.ClassDef)]
        found = [
            (p, parent, node) for p, parent in bodies for node in parent.body if _kind(node, parent) == kind
        ]
        hosts = [pair for pair in bodies if kind != "fixture" or pair[0].startswith("tests")]
        names = {"method": _projects.METHODS, "fixture": _projects.FIXTURES, "class": ("Base", "Spare")}
        name = rng.choice([*names.get(kind, _projects.FUNCTIONS), *(n.name for _, _, n in found[:1])])
        action = rng.choice(["add", "add", "remove", "move", "rename", "reshape"]) if found else "add"
        target, host = rng.choice(hosts or list(trees.items()))
        path, parent, node = rng.choice(found) if action != "add" else (target, host, _new(kind, name, rng))
        done = f"{action} {kind} {node.name} in {path}"
        if action in ("remove", "move"):
            parent.body.remove(node)
            parent.body = parent.body or [ast.Pass()]
        if action in ("add", "move"):
            host.body.insert(rng.randint(len(host.body) // 2, len(host.body)), node)
            done += f" to {target} {getattr(host, 'name', '')}"
        elif action == "rename":
            node.name, done = name, f"{done} to {name}"
        elif action == "reshape":
            _reshape(node, rng)
        for changed in {path, target}:
            self._files[changed] = ast.unparse(trees[changed]) + "\n"
        return done

    def _import(self) -> str:
        rng = self._rng
        lines = self._files[path := self._python_file()].split("\n")
        numbers = [number for number, line in enumerate(lines) if re.match(r"(from|import) app", line)]
        module = self._python_file().removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        module = module.lstrip(".").removeprefix("tests.unit.")
        action = rng.choice(["add", "remove", "redirect"]) if numbers else "add"
        if action == "add":
            new = rng.choice([f"import {module}", f"from {module} import *", f"from {module} import hook"])
            lines.insert(rng.choice([0, len(lines)]), new)
        else:
            number = rng.choice(numbers)
            new = lines[number] = "" if action == "remove" else re.sub(r"app[\w.]*", module, lines[number])
        self._files[path] = "\n".join(lines)
        return f"{action} an import in {path}: {new}"

    def _configuration(self) -> str:
        setting = self._rng.choice(_SETTINGS)
        key = setting.partition(" ")[0]
        lines = [line for line in self._files["pytest.ini"].splitlines() if not line.startswith(key + " ")]
        if key != "addopts" and self._rng.random() < 0.2:
            setting = f"# no {key}"
        flags = " --strict-markers" if key == "addopts" else ""
        self._files["pytest.ini"] = "\n".join([*lines, setting + flags, ""])
        return setting

    def _data(self) -> str:
        rng, files = self._rng, self._files
        action, path = rng.choice(["write", "write", "remove", "chmod"]), rng.choice(_DATA)
        if action == "write" or path not in files:
            files[path] = rng.choice(["new", ">>> 1\n2\n"])
            return f"write {path}"
        if action == "remove":
            del files[path]
        else:
            self._state.executable ^= {path}
        return f"{action} {path}"

    def _environment(self) -> str:
        name = self._rng.choice([*_projects.VARIABLES, "PYTHONPATH"])
        values = ["../v1", "../v2", "../v2:../v1", "../v1:tests/unit", ""] if name == "PYTHONPATH" else "ab"
        self._state.environment[name] = self._rng.choice(values)
        return f"{name}={self._state.environment[name]}"

    def _body(self) -> str:
        """Not a structural edit, but the one that tries what caches pass on."""
        texts = {path: text for path, text in self._files.items() if path.endswith(".py")}
        places = [
            (p, m) for p, text in texts.items() if "test_" not in p for m in re.finditer("return ", text)
        ]
        path, match = self._rng.choice(places)
        new = self._rng.choice(["'b' + ", r"'\d'[:0] + "])
        self._files[path] = texts[path][: match.end()] + new + texts[path][match.end() :]
        return f"insert {new!r} in {path} at {match.end()}"

    def _spoil(self, kind: str) -> str:
        """Have a function change, unasked, something that its callers share."""
        statement = self._rng.choice(_SPOILS[kind])
        return self._replace(
            "    return str(len(bench))", f"    size = len(bench); {statement}; return str(size)"
        )

    def _stored_value(self, kind: str) -> str:
        """Edit the function whose result the first caller stores for the others."""
        return self._replace(f"return {kind!r}", f"return {kind!r} + 'more'")

    def _native_file(self) -> str:
        path = self._rng.choice(["native/a.stim", "native/b.stim"])
        self._files[path] = f"X {self._rng.randrange(9)}"
        return f"write {path}"

    def _replace(self, old: str, new: str) -> str:
        for path in sorted(self._files):
            self._files[path] = self._files[path].replace(old, new)
        return f"replace {old!r} with {new!r}"

    def _python_file(self) -> str:
        return self._rng.choice(sorted(path for path in self._files if path.endswith(".py")))


def _kind(node: ast.AST, parent: ast.AST) -> str | None:
    if isinstance(node, ast.ClassDef):
        return "class"
    if not isinstance(node, ast.FunctionDef):
        return None
    if isinstance(parent, ast.ClassDef):
        return "method"
    return "fixture" if any("fixture" in ast.dump(d) for d in node.decorator_list) else "function"


def _new(kind: str, name: str, rng: random.Random) -> Any:
    use = rng.choice(["", "autouse=True", "scope='session'"])
    value = "0" if name == "__len__" else "'new'"
    texts = {
        "class": f"class {name}:\n    def size(self):\n        return 'new'",
        "fixture": f"@__import__('pytest').fixture({use})\ndef {name}():\n    return 'new'",
    }
    return ast.parse(texts.get(kind, f"def {name}(*arguments):\n    return {value}")).body[0]


def _reshape(node: Any, rng: random.Random) -> None:
    if isinstance(node, ast.ClassDef):
        node.bases = [] if node.bases else [ast.Name("dict")]
    elif (choice := rng.randrange(4)) == 0:
        node.args.args.insert(0, ast.arg(f"more{len(node.args.args)}"))
    elif choice == 1:
        node.args.kwonlyargs.append(ast.arg(f"option{len(node.args.kwonlyargs)}"))
        node.args.kw_defaults.append(
            ast.parse(rng.choice(["1", "Base", "os.sep", "os.no"]), mode="eval").body
        )
    else:
        node.decorator_list = (
            [] if node.decorator_list else [ast.Name(rng.choice(["staticmethod", "property"]))]
        )
