"""The fake devices of qiskit-ibm-runtime, by name."""

import functools
import threading
import warnings
from collections.abc import Collection
from typing import Any

from pytest_qomino._circuits.wiring import groups_of
from pytest_qomino._core.errors import UsageError, shown, suggestion
from pytest_qomino._devices import local
from pytest_qomino._devices.targets import live_links

# Devices with few dead links, smallest first, to suggest when another cannot run a circuit.
_GOOD_CHOICES = ("fake_manila", "fake_perth", "fake_auckland", "fake_fez", "fake_marrakesh", "fake_kingston")
_filtering_warnings = threading.Lock()


@functools.cache
def fake_backend(name: str) -> Any:
    """Return the fake device called `name`."""
    classes = _classes()
    if name not in classes:
        squeezed = "fake_" + name.removeprefix("fake").removeprefix("ibm").strip("_- ").removesuffix("v2")
        real = " For a real device pass its BackendV2 or a SamplerV2." if name.startswith("ibm") else ""
        raise UsageError(
            f"backend={shown(name)} is not a known"
            f" device.{suggestion(name, ['ideal']) or suggestion(squeezed, classes)}{real} The names are"
            f" 'ideal' and: {', '.join(classes)}."
        )
    with _filtering_warnings, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # fake_nighthawk warns that its errors are not typical.
        return classes[name]()


def fake_that_runs(num_qubits: int, instructions: Collection[str]) -> str | None:
    """Return the name of a fake device with that many linked qubits and these instructions."""
    for name in filter(_classes().__contains__, _GOOD_CHOICES):
        target = fake_backend(name).target
        links = [link for table in live_links(target).values() for link in table]
        room = max(map(len, groups_of(range(target.num_qubits), links)))
        if room >= num_qubits and set(instructions) <= set(target.operation_names):
            return name
    return None


def is_stock_fake(backend: Any) -> bool:
    """Tell whether `backend` is one of those devices, with no noise model of the user's put in."""
    if not (local.is_a(backend, local.FAKE) and local.is_local_backend(backend)):
        return False
    model = getattr(backend.options, "noise_model", None)
    return model is None or (backend.sim is not None and backend.sim.options.noise_model is model)


def calibrated_readout(backend: Any) -> dict[int, tuple[float, float]]:
    """Return for each qubit the calibrated chances that a 0 reads as 1, and that a 1 reads as 0."""
    properties = backend.properties()
    keys = ("prob_meas1_prep0", "prob_meas0_prep1")
    tables = [properties.qubit_property(qubit) for qubit in range(backend.num_qubits)] if properties else []
    return {
        qubit: (table[keys[0]][0], table[keys[1]][0])
        for qubit, table in enumerate(tables)
        if table.keys() >= set(keys)
    }


@functools.cache
def _classes() -> dict[str, Any]:
    from qiskit_ibm_runtime import fake_provider

    found = [
        value
        for value in vars(fake_provider).values()
        if isinstance(getattr(value, "backend_name", None), str)
    ]
    return {kind.backend_name: kind for kind in sorted(found, key=lambda kind: kind.backend_name)}
