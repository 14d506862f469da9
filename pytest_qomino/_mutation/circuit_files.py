"""Find the project's files that handle circuits, whether or not any test runs them."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from pytest_qomino._gate_calls.listening import DAG_EDITS, GATES, name_in_source
from pytest_qomino._mutation.project import Project

_NOT_SEARCHED = frozenset({"build", "dist", "node_modules", "site-packages", "__pycache__"})
_MODULES = re.compile(r"qiskit\.(circuit|converters|dagcircuit|qasm2|qasm3|qpy|synthesis|transpiler)\b")
_NAMES = frozenset({"QuantumCircuit", "DAGCircuit", "transpile"})
_ALSO_OF_OTHER_CLASSES = frozenset({"compose", "cp", "id", "ms", "swap", "swap_nodes", *"prstuxyz"})
_METHODS = {
    *GATES,
    *map(name_in_source, DAG_EDITS),
    "assign_parameters",
    "measure_all",
} - _ALSO_OF_OTHER_CLASSES
_HINT = re.compile(rf"qiskit|Circuit|\.\s*({'|'.join(sorted(_METHODS))})\s*\(".encode())


def circuit_files(project: Project) -> list[str]:
    """Return their paths from the rootdir. Such a file imports Qiskit's circuits, or calls their methods."""
    files = {file for top in project.only or [project.root] for file in _python_files(top)}
    return sorted(project.name(file) for file in files if project.is_own(file) and _handles_circuits(file))


def _python_files(top: str) -> Iterator[str]:
    if os.path.isfile(top):
        yield top
    for folder, below, names in os.walk(top):
        is_environment = "pyvenv.cfg" in names or "conda-meta" in below
        below[:] = [n for n in below if not (is_environment or n.startswith(".") or n in _NOT_SEARCHED)]
        files = (os.path.join(folder, name) for name in names if name.endswith(".py"))
        yield from filter(os.path.isfile, files)


def _handles_circuits(file: str) -> bool:
    try:
        if not _HINT.search(content := Path(file).read_bytes()):
            return False
        with warnings.catch_warnings(action="ignore"):
            return any(map(_is_about_circuits, ast.walk(ast.parse(content))))
    except (OSError, SyntaxError, ValueError):
        return False


def _is_about_circuits(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS | _NAMES
    if isinstance(node, ast.ImportFrom) and node.module == "qiskit":
        return any(each.name in _NAMES or _MODULES.match(f"qiskit.{each.name}") for each in node.names)
    if isinstance(node, ast.ImportFrom):
        return bool(_MODULES.match(node.module or ""))
    return isinstance(node, ast.Import) and any(_MODULES.match(each.name) for each in node.names)
