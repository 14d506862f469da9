"""From the value of `backend` to a device."""

import functools
from typing import Any

from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import Target

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.settings import IDEAL
from pytest_qomino._devices import fakes, noise_models, targets
from pytest_qomino._devices.device import BackendDevice, Device, FakeDevice, ModelDevice, SamplerDevice
from pytest_qomino._devices.stated_errors import HardwareErrors, NoErrors, StatedErrors, TargetErrors

_PLAIN_GATES = ("x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr")
_stock_fakes: dict[tuple[Any, ...], FakeDevice] = {}


def find_device(backend: Any, readout: str) -> Device:
    """Return the device for the settings `backend` and `readout`."""
    if isinstance(backend, str):
        return _named(backend, readout)
    if isinstance(backend, BackendV2) and fakes.is_stock_fake(backend):
        key = (backend.name, readout, targets.fingerprint(backend.target))
        if key not in _stock_fakes:
            _stock_fakes[key] = _fake(backend, readout)
        return _stock_fakes[key]
    if isinstance(backend, BaseSamplerV2):
        return _from_sampler(backend)
    if isinstance(backend, BackendV2):
        if _is_simulator(backend):
            return BackendDevice(*_simulated(backend), backend)
        return _from_sampler(_sampler_for(backend))
    if _is_a(backend, "NoiseModel"):
        errors = noise_models.ModelErrors(backend)
        return ModelDevice("NoiseModel", noise_models.target_of(errors), errors, backend)
    hint = " That is a class: call it." if isinstance(backend, type) else ""
    raise UsageError(
        f"backend={shown(backend)} is not allowed.{hint} Give 'ideal', a fake device's name, a BackendV2, a "
        "SamplerV2 or an Aer NoiseModel."
    )


@functools.cache
def _named(name: str, readout: str) -> Device:
    if name == IDEAL:
        return ModelDevice(
            IDEAL, targets.open_target([*_PLAIN_GATES, "u", "p", "cp", "ccx"]), NoErrors(), None
        )
    return _fake(fakes.fake_backend(name), readout)


def _fake(backend: Any, readout: str) -> FakeDevice:
    calibrated = fakes.calibrated_readout(backend) if readout == "calibrated" else None
    if calibrated == {}:
        raise UsageError(
            f"readout='calibrated' needs separate errors for 0 and 1, which {backend.name} does not state. "
            "Use readout='symmetric', or another device."
        )
    return FakeDevice(backend.name, TargetErrors(backend.target, calibrated))


def _is_a(value: Any, class_name: str) -> bool:
    """Do what `isinstance` does, without importing a package that the user has not."""
    return any(
        kind.__name__ == class_name and kind.__module__.startswith("qiskit") for kind in type(value).__mro__
    )


def _is_simulator(backend: Any) -> bool:
    """Tell whether `backend` is known to run on this machine. In doubt it is real, and needs the opt-in."""
    known = isinstance(backend, (BasicSimulator, GenericBackendV2)) or _is_a(backend, "FakeBackendV2")
    return known or (hasattr(backend.options, "seed_simulator") and not _is_a(backend, "IBMBackend"))


def _simulated(backend: Any, model: Any = None) -> tuple[Target, StatedErrors | None]:
    """Return the target and the errors of a simulator. `model` is a noise model that replaces its own."""
    model = model or getattr(backend.options, "noise_model", None)
    target = backend.target
    is_linked = any(targets.live_links(target).values()) and target.build_coupling_map() is not None
    if _is_a(model, "NoiseModel") and not model.is_ideal():
        errors = noise_models.ModelErrors(model)
        return target if is_linked else noise_models.target_of(errors), errors
    if _is_a(backend, "AerBackend") or isinstance(backend, BasicSimulator):
        gates = [name for name in (*_PLAIN_GATES, "u", "rz") if name in target.operation_names]
        return target if is_linked else targets.open_target(gates), NoErrors()
    is_modelled = type(backend).run is GenericBackendV2.run or fakes.is_stock_fake(backend)
    return target, TargetErrors(target) if is_modelled else HardwareErrors(target) if is_linked else None


def _sampler_for(backend: Any) -> Any:
    if _is_a(backend, "IBMBackend"):  # Its own run() always raises.
        from qiskit_ibm_runtime import SamplerV2

        return SamplerV2(mode=backend)
    return BackendSamplerV2(backend=backend)


def _from_sampler(sampler: Any) -> Device:
    backend = getattr(sampler, "_backend", None) or getattr(sampler, "backend", None)
    if not isinstance(backend, BackendV2):
        is_local = isinstance(sampler, StatevectorSampler)
        target, errors = targets.open_target(["u", "cx"]), NoErrors() if is_local else None
        return SamplerDevice(type(sampler).__name__, target, errors, sampler, is_hardware=not is_local)
    if not _is_simulator(backend):
        stated = any(p and p.error for table in backend.target.values() for p in table.values())
        real = HardwareErrors(backend.target) if stated else None
        return SamplerDevice(backend.name, backend.target, real, sampler, is_hardware=True)
    options = getattr(sampler, "options", None)
    model = (getattr(options, "run_options", None) or {}).get("noise_model")
    simulator = getattr(options, "simulator", None)
    target, modelled = _simulated(backend, model or getattr(simulator, "noise_model", None) or None)
    if getattr(simulator, "layer_noise_model", None):
        modelled = None
    return SamplerDevice(backend.name, target, modelled, sampler, is_hardware=False)
