"""The pytest plugin. It loads in every run, so it imports little until a test makes a check.

PYTEST_DONT_REWRITE
"""

import importlib.util
import sys
from importlib.machinery import PathFinder


def _import_compiled(*names: str) -> None:
    """Import our modules, each after those that it needs, from the bytecode that the installer wrote.

    An import statement would let pytest compile them to rewrite their asserts, which they do not have. It
    does so in every run where it cannot write bytecode of its own.
    """
    for name in (f"pytest_qomino.{name}" for name in names):
        parent, _, child = name.rpartition(".")
        spec = name not in sys.modules and PathFinder.find_spec(name, sys.modules[parent].__path__)
        if spec and spec.loader:
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(sys.modules[parent], child, module)


_import_compiled("_core", "_core.errors", "_core.settings", "_core.scope", "_selection")
_import_compiled("_plugin.options", "_plugin.checks", "_plugin.snapshots", "_plugin.hooks")
from pytest_qomino._plugin.hooks import (  # noqa: E402, F401
    pytest_addoption,
    pytest_cmdline_main,
    pytest_configure,
    pytest_load_initial_conftests,
    qomino_assert,
    qomino_backend,
    qomino_estimator,
    qomino_sampler,
)
