"""`isingcore query`. It needs no network."""

import inspect
from pathlib import Path
from typing import Any

from isingcore._command.library import EXAMPLE, Library
from isingcore._command.plugins import settings_of
from isingcore._problem import PROBLEMS
from isingcore._registry import Registry
from isingcore._solvers.base import SOLVERS
from isingcore.internal.errors import UsageError
from isingcore.internal.files import read_text

TARGETS = ("problems", "solvers", "benchmarks", "benchmark-config", "example")


def answer_query(target: str, name: str | None, library_path: Path | None) -> str:
    if target == "example":
        return read_text(EXAMPLE).rstrip()
    if target in ("problems", "solvers"):
        registry: Registry[Any] = PROBLEMS if target == "problems" else SOLVERS
        if name:
            return _describe(registry.get(name))
        width = max(map(len, registry.names()))
        lines = [f"  {name:{width}}  {_summary(registry, name)}" for name in registry.names()]
        return "\n".join([f"Available {target} (add --name NAME for the parameters):", *lines])
    library = Library(library_path)
    if target == "benchmarks" and not name:
        return "\n".join(["Available benchmarks:", *(f"  {name}" for name in library.names())])
    if not name:
        raise UsageError(f"benchmark-config needs --name, one of: {', '.join(library.names())}.")
    name = library.find(name)
    lines = [
        f"  --problem {problem} --library-config {config} --baseline {' '.join(methods)}"
        for (problem, config), methods in library.references(name).items()
    ]
    return "\n".join([f"Benchmark {name} ({name}.csv). Published results:", *(lines or ["  none"])])


def _summary(registry: Registry[Any], name: str) -> str:
    try:
        return inspect.cleandoc(registry.get(name).__doc__ or "").partition("\n")[0]
    except UsageError as error:  # One broken package must not hide the other entries.
        return f"Unavailable: {error}"


def _describe(cls: Any) -> str:
    settings = [
        f"  {p.name} (required)" if p.default is p.empty else f"  {p.name}={p.default!r}"
        for p in settings_of(cls)
        if p.kind is not p.VAR_KEYWORD
    ]
    return "\n".join(
        [f"{cls.name}: {inspect.cleandoc(cls.__doc__ or '')}", "", "Parameters:", *(settings or ["  none"])]
    )
