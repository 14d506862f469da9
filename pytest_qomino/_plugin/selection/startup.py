"""Set up recording and selection for a run that asks for them."""

import os
import sys
from typing import Any

import pytest

from pytest_qomino._plugin.selection.options import read_options
from pytest_qomino._plugin.selection.run_settings import watch_settings
from pytest_qomino._plugin.selection.sessions import Leader, Worker
from pytest_qomino._selection.inputs import Inputs, hash_environment
from pytest_qomino._selection.packages import installed_packages
from pytest_qomino._selection.recording.dependencies import Dependencies
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.places import Places
from pytest_qomino._selection.search_path import SearchPath, TestLayout

_OBSERVER = pytest.StashKey[Observer]()
_DEPENDENCIES = pytest.StashKey[Dependencies]()


def prepare(config: pytest.Config, flags: Any) -> None:
    """Start to watch. `flags` holds the flags that are known so far."""
    if _OBSERVER in config.stash:
        return
    options = read_options(config, flags)
    layout = TestLayout(**{key: config.getini(key) for key in ("testpaths", "python_files", "norecursedirs")})
    search = SearchPath(str(options.root), sys.path, layout)
    observer = config.stash[_OBSERVER] = Observer(
        Places(options.root, options.history),
        Inputs(options.root, hash_environment(os.environ), search, options.ignore),
        # In an xdist worker, pytest-cov starts after us.
        beside_coverage=bool(getattr(flags, "cov_source", None)) and not flags.no_cov,
    )
    config.stash[_DEPENDENCIES] = Dependencies(observer)
    config.add_cleanup(observer.stop)
    watch_settings(config, observer.on_setting, observer.files)


def register(config: pytest.Config) -> None:
    prepare(config, config.option)
    options = read_options(config, config.option)
    if options.explain and hasattr(config.option, "dist"):
        config.option.dist = "no"  # Nothing runs, so workers would only take time to start.
    observer = config.stash[_OBSERVER]
    observer.inputs.outputs.update(filter(None, map(observer.places.name, _outputs(config))))
    if options.history.is_relative_to(options.root):
        observer.inputs.outputs.add(options.history.relative_to(options.root).as_posix())
    with observer.tracer.paused():
        observer.inputs.packages = installed_packages(observer.inputs.root)
    if config.option.basetemp:
        observer.inputs.base_temp = os.path.join(config.invocation_params.dir, config.option.basetemp)
    role = Worker if hasattr(config, "workerinput") else Leader
    config.pluginmanager.register(
        role(config, options, observer, config.stash[_DEPENDENCIES]), "qomino-selection"
    )


def _outputs(config: pytest.Config) -> list[str]:
    """Return the reports that this run writes."""
    names = [*(config.option.qomino_report or ()), getattr(config.option, "xmlpath", None)]
    folder = config.invocation_params.dir
    return [str(folder / os.path.expandvars(os.path.expanduser(name))) for name in names if name]
