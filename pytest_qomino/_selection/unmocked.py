"""Private copies of the standard library's modules, which no test can mock, freeze or fake.

Recording runs in the middle of tests, so it takes these modules from here. To import a function by name is
not enough: ``os.path.relpath`` looks up ``os.getcwd``, and freezegun and pyfakefs search every loaded module.
"""

import builtins
import importlib
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

__all__ = [
    "ast",
    "fnmatch",
    "gc",
    "hashlib",
    "io",
    "json",
    "os",
    "re",
    "sqlite3",
    "sys",
    "threading",
    "time",
]


class _Copy:
    """Not a module, so that tools which replace modules pass over it."""


def _copy_modules(names: list[str]) -> dict[str, Any]:
    modules = [importlib.import_module(name) for name in names]
    copies = {module.__name__: _Copy() for module in modules}
    own_builtins = dict(vars(builtins))
    for module in modules:
        vars(copies[module.__name__]).update(vars(module), __builtins__=own_builtins)
    for copy in copies.values():
        for name, value in list(vars(copy).items()):
            if type(value) is ModuleType and value.__name__ in copies:
                setattr(copy, name, copies[value.__name__])
            elif type(value) is FunctionType and (home := copies.get(value.__globals__["__name__"])):
                setattr(copy, name, _with_globals(value, vars(home)))
    return copies


def _with_globals(function: FunctionType, namespace: dict[str, Any]) -> FunctionType:
    copy = FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


if TYPE_CHECKING:
    import ast
    import fnmatch
    import gc
    import hashlib
    import io
    import json
    import os
    import re
    import sqlite3
    import sys
    import threading
    import time
else:
    globals().update(_copy_modules([*__all__, "os.path", "genericpath", "stat"]))
