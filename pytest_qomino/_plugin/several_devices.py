"""Let each of several devices judge every check.

A test that is known to make checks is repeated on each device. Any other check goes to them all at once.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pytest

from pytest_qomino._core.settings import devices_of, is_same_backend

COMPARING_SHOTS = 1024  # The usual first look of 64 passes a test, but cannot tell two devices apart.
_PARAMETER = "_qomino_device"


def repeat_on(devices: Sequence[object], metafunc: pytest.Metafunc) -> None:
    """Give the test a hidden last parameter, whose ids are the names of `devices`."""
    # Hypothesis lets a method run on several instances of its class only if it has this mark.
    mark = pytest.mark.parametrize(_PARAMETER, devices)
    values = [
        pytest.param(one, id=name, marks=mark) for one, name in zip(devices, _names(devices), strict=True)
    ]
    metafunc.fixturenames.append(_PARAMETER)
    metafunc.parametrize(_PARAMETER, values)


def for_node(values: Mapping[str, object], node: Any) -> dict[str, Any]:
    """Return the settings of `node`, whose `values` name several devices. A repeated test keeps its own."""
    settings = {"shots": COMPARING_SHOTS, **values}
    devices = devices_of(values["backend"])
    if (index := _index(devices, node)) is not None:
        settings["backend"] = devices[index]
    return settings


def place_of_check(used: Any, backend: object, node: Any, item: pytest.Item) -> dict[str, Any] | None:
    """Return the row and the column of a check that `node` made on the device `used`, while `item` ran."""
    devices = devices_of(backend)
    column = next((index for index, device in enumerate(devices) if is_same_backend(device, used)), None)
    if column is None or _index(devices, node) not in (None, column):
        return None  # The call named its own.
    return _place(item, devices, column)


def place_of_repeated(item: pytest.Item, backend: object) -> dict[str, Any] | None:
    """Return the row and the column of `item`, if it is repeated on each device."""
    devices = devices_of(backend)
    column = _index(devices, item)
    return None if column is None else _place(item, devices, column)


def name_without_device(item: Any) -> str:
    """Return the name that the repeats of a test share. No device's name holds a dash."""
    if _PARAMETER not in _parameters(item):
        return str(item.name)
    others, dash, _ = item.callspec.id.rpartition("-")
    return f"{item.originalname}[{others}]" if dash else str(item.originalname)


def _place(item: Any, devices: Sequence[object], column: int) -> dict[str, Any]:
    test, names = item.nodeid, _names(devices)
    if _PARAMETER in _parameters(item):  # Its repeats share a row.
        test = f"{item.parent.nodeid}::{name_without_device(item)}"
    return {"test": test, "device": names[column], "devices": names}


def _parameters(node: Any) -> Mapping[str, Any]:
    return getattr(getattr(node, "callspec", None), "params", {})


def _index(devices: Sequence[object], node: Any) -> int | None:
    own = _parameters(node).get(_PARAMETER)
    return next((index for index, device in enumerate(devices) if is_same_backend(device, own)), None)


def _names(devices: Sequence[object]) -> list[str]:
    """Return a name for each device that is its own, and that needs no escaping in a test's id."""
    names = [re.sub(r"[^A-Za-z0-9_.]+", "_", _name(device)).strip("_") or "device" for device in devices]
    return [
        f"{name}_{names[: index + 1].count(name)}" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def _name(device: Any) -> str:
    if isinstance(device, str):
        return os.path.basename(device)
    from pytest_qomino._devices.providers.sampler_options import backend_of

    name = getattr(backend_of(device) or device, "name", None)
    return name if isinstance(name, str) else type(device).__name__
