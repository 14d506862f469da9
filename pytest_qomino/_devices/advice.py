"""Find a fake device on which an experiment would do better. Each one named has been tried."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.limits import MAX_SECONDS
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Z_BASIS, Experiment, Request
from pytest_qomino._devices.providers.fakes import fake_folders
from pytest_qomino._devices.sampling.fake_device import FakeDevice, named_fake
from pytest_qomino._devices.sampling.realistic_device import counting_waits, realistic

# The least errors first; then a square lattice, which needs fewer swaps; then one with loops and switches.
_CANDIDATES = ("fake_boston", "fake_pittsburgh", "fake_nighthawk", "fake_fez")
_SMALL = ("fake_manila", "fake_perth")  # Quick to load, and enough for a circuit that they leave half of.
_SHOTS = 4096
_WORTH_A_CHANGE = 1.2


class Offer(NamedTuple):
    """A fake device, and the share of an experiment's shots that meet no error on it."""

    name: str
    error_free: float


def better_fake(experiment: Experiment, level: int, device: Device, error_free: float) -> Offer | None:
    """Return a fake device, other than `device`, that can run `experiment` with clearly fewer errors.

    `error_free` is the share that it has on `device`. A device that leaves under 1% of shots is no offer.
    """
    least = max(0.01, min(error_free * _WORTH_A_CHANGE, (1 + error_free) / 2))
    for offer in _offers(_CANDIDATES, experiment, level, device.name, partial(_like, device)):
        if offer.error_free >= least:
            return offer
        if offer.error_free < least**10:  # Ten times the errors allowed: no other is that much better.
            break
    return None


def way_out(experiment: Experiment, level: int, name: str) -> str:
    """Return advice for an experiment that the device called `name` cannot run."""
    for offer in _offers(_SMALL + _CANDIDATES, experiment, level, name):
        if offer.name not in _SMALL or offer.error_free > 0.5:
            return f"Use a device that can run it, such as {offer.name}."
    return "No fake device that we tried can run it: check it without a backend."


def _like(model: Device, device: FakeDevice) -> FakeDevice:
    """Return `device` with the kinds of noise that `model` has, so that their shares can be compared."""
    if not model.is_trusted and not model.is_hardware:
        return realistic(device, 0)
    return counting_waits(device) if model.compiler.writes_waits else device


def _offers(
    names: tuple[str, ...],
    experiment: Experiment,
    level: int,
    other_than: str,
    adapted: Callable[[FakeDevice], FakeDevice] = lambda device: device,
) -> Iterator[Offer]:
    for name in names:
        if name == other_than or name not in fake_folders():
            continue
        with contextlib.suppress(UsageError):
            device = adapted(named_fake(name, "symmetric"))
            if device.compiler.obstacle(experiment) is None:
                compiled = device.compiler.compile(experiment, level)
                request = Request(compiled, (Z_BASIS,) * len(compiled.measured), _SHOTS)
                if compiled.forecast and device.estimate([request]) <= MAX_SECONDS:
                    yield Offer(name, compiled.forecast.error_free)
