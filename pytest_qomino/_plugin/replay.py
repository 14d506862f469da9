"""The command that repeats a check."""

import shlex
from collections.abc import Mapping
from typing import Any

import pytest

from pytest_qomino._core.settings import flag

# Options that can change which circuit a test builds, or what it may spend.
_CARRIED_OVER = {
    "inifilename": "-c",
    "hypothesis_profile": "--hypothesis-profile",
    "hypothesis_seed": "--hypothesis-seed",
    "randomly_seed": "--randomly-seed",
    "qomino_max_hardware_shots": "--qomino-max-hardware-shots",
}


def replay_command(item: pytest.Item, settings: Mapping[str, Any]) -> str:
    """Return a command that runs `item` alone with `settings`, from the folder where this run was started."""
    config = item.config
    words = ["pytest", _argument(item)]
    for name, value in settings.items():
        words += [flag(name), str(value)]
    for override in config.getoption("override_ini") or ():
        words += ["-o", override] if override.startswith("qomino_") else []
    for name, option in _CARRIED_OVER.items():
        if (value := config.getoption(name, None)) is not None:
            words += [option, str(value)]
    return shlex.join(words + ["--qomino-allow-hardware"] * config.getoption("qomino_allow_hardware"))


def _argument(item: pytest.Item) -> str:
    """A node id will not do: it is relative to the rootdir, and xdist may have added a group to it."""
    folder, chain = item.config.invocation_params.dir, item.listchain()
    path = item.path.relative_to(folder) if item.path.is_relative_to(folder) else item.path
    names = [
        node.name for node in chain if not isinstance(node, pytest.Session | pytest.Directory | pytest.File)
    ]
    return "::".join([path.as_posix(), *names])
