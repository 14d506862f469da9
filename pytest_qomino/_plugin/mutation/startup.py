"""Set up a run that mutates."""

import contextlib
import os
import sys
from typing import Any

import pytest

from pytest_qomino._gate_calls.listening import listening
from pytest_qomino._mutation import mutating
from pytest_qomino._mutation.sites import SiteFinder
from pytest_qomino._plugin.mutation.first_run import FirstRun, Gatherer
from pytest_qomino._plugin.mutation.leader import Leader
from pytest_qomino._plugin.mutation.options import read_options, read_project
from pytest_qomino._plugin.mutation.processes import Launch

_PREPARED = pytest.StashKey[tuple[Gatherer, Launch]]()


def prepare(config: pytest.Config, flags: Any) -> None:
    """Start to listen, before the project is imported. `flags` holds the flags that are known so far."""
    if _PREPARED in config.stash:
        return
    project, finder, stack = read_project(config, flags), SiteFinder(), contextlib.ExitStack()
    stack.enter_context(listening(finder.on_call, project.is_own, mutating.METHODS))
    config.add_cleanup(stack.close)
    invocation = config.invocation_params
    launch = Launch(
        arguments=[os.fspath(argument) for argument in invocation.args],
        folder=str(invocation.dir),
        environment=dict(os.environ),
        search_path=list(map(str, sys.path)),
        project=project,
    )
    config.stash[_PREPARED] = Gatherer(finder, stack), launch


def register(config: pytest.Config) -> None:
    prepare(config, config.option)
    gatherer, launch = config.stash[_PREPARED]
    config.pluginmanager.register(gatherer, "qomino-gate-calls")
    if not hasattr(config, "workerinput"):
        first_run = FirstRun()
        config.pluginmanager.register(first_run, "qomino-first-run")
        config.pluginmanager.register(
            Leader(config, read_options(config), launch, first_run), "qomino-mutation"
        )
