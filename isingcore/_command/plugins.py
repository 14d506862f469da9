"""Load a user's module, and call registered classes with a user's settings."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from isingcore.internal.errors import UsageError, unknown


def load_plugin(name: str) -> None:
    """Import a .py file or a module, so that its decorators register. Its own errors keep their traceback."""
    if name.endswith(".py"):
        _load_file(Path(name))
        return
    if not all(part.isidentifier() for part in name.split(".")):
        raise UsageError(f"--plugin {name} is neither a .py file nor a module's name.")
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UsageError(
            f"--plugin {name}: no such module is installed. For a file, write {name}.py."
        ) from None


def _load_file(path: Path) -> None:
    # The prefix keeps a file named like a library, say random.py, from taking that library's place.
    spec = importlib.util.spec_from_file_location(f"isingcore_plugin_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"--plugin {path}: there is no such file.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))
    spec.loader.exec_module(module)


def settings_of(cls: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters after the first, which is the CSV of a problem or the problem of a solver."""
    return [p for p in list(inspect.signature(cls).parameters.values())[1:] if p.kind is not p.VAR_POSITIONAL]


def check_settings(label: str, cls: type[Any], given: Mapping[str, Any]) -> None:
    """Refuse settings that `cls` does not take, and name those that it lacks."""
    if abstract := sorted(getattr(cls, "__abstractmethods__", ())):
        raise UsageError(f"{label} must define {', '.join(abstract)}. Add that to its class.")
    settings = settings_of(cls)
    named = {p.name: p for p in settings if p.kind is not p.VAR_KEYWORD}
    for key in given:
        if key not in named and len(named) == len(settings):
            raise unknown(f"{label} parameter", key, named)
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in given:
            raise UsageError(f"{label} needs the parameter {key!r}. Pass {key}=VALUE.")
