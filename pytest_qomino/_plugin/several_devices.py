"""Run a test once on each of several devices."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pytest

from pytest_qomino._core.settings import devices_of, is_same_backend

COMPARING_SHOTS = 1024  # The usual first look of 64 passes a test, but cannot tell two devices apart.
_PARAMETER = "_qomino_device"


def repeat_on(devices: Sequence[Any], metafunc: pytest.Metafunc) -> None:
    """Give the test a hidden last parameter, whose ids are the names of `devices`."""
    # Hypothesis lets a method run on several instances of its class only if it has this mark.
    mark = pytest.mark.parametrize(_PARAMETER, devices)
    values = [
        pytest.param(one, id=name, marks=mark) for one, name in zip(devices, _names(devices), strict=True)
    ]
    metafunc.fixturenames.append(_PARAMETER)
    metafunc.parametrize(_PARAMETER, values)


def on_one_device(values: Mapping[str, Any], node: Any) -> dict[str, Any]:
    """Return the settings of `node`, whose `values` name several devices."""
    devices = devices_of(values["backend"])
    if (index := _index(devices, node)) is None:
        return {**values, "backend": devices[0]}
    return {"shots": COMPARING_SHOTS, **values, "backend": devices[index]}


def place_in_table(used: Any, backend: Any, node: Any) -> dict[str, Any] | None:
    """Return the row and the column of a check on `used`. A test that is not repeated has no row."""
    devices = devices_of(backend)
    index, names = _index(devices, node), _names(devices)
    if not is_same_backend(used, devices[index or 0]):
        return None  # The call named its own.
    test = None
    if index is not None:
        others = node.callspec.id.removesuffix(names[index]).removesuffix("-")
        test = f"{node.parent.nodeid}::{node.originalname}" + f"[{others}]" * bool(others)
    return {"test": test, "device": names[index or 0], "devices": names}


def _index(devices: Sequence[Any], node: Any) -> int | None:
    own = getattr(getattr(node, "callspec", None), "params", {}).get(_PARAMETER)
    return next((index for index, device in enumerate(devices) if is_same_backend(device, own)), None)


def _names(devices: Sequence[Any]) -> list[str]:
    """Return a name for each device that is its own, and that needs no escaping in a test's id."""
    names = [re.sub(r"[^A-Za-z0-9_.]+", "_", _name(device)).strip("_") or "device" for device in devices]
    return [
        f"{name}_{names[: index + 1].count(name)}" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def _name(device: Any) -> str:
    if isinstance(device, str):
        return device
    from pytest_qomino._devices.sampler_options import backend_of

    name = getattr(backend_of(device) or device, "name", None)
    return name if isinstance(name, str) else type(device).__name__
