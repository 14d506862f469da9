"""From the value of `backend` to a device."""

import copy
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.transpiler import Target

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.settings import IDEAL, is_path
from pytest_qomino._devices import targets
from pytest_qomino._devices.advice import way_out
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.estimators import EstimatorDevice, is_local_estimator
from pytest_qomino._devices.noise import noise_models, own_calibration
from pytest_qomino._devices.noise.properties import Calibration
from pytest_qomino._devices.noise.stated_errors import HardwareErrors, NoErrors, StatedErrors, TargetErrors
from pytest_qomino._devices.providers import fakes, local, mitigation, sampler_options
from pytest_qomino._devices.providers.sampler_options import Primitive
from pytest_qomino._devices.sampling.aer import ModelDevice, is_approximate
from pytest_qomino._devices.sampling.fake_device import FakeDevice, fake_from, named_fake
from pytest_qomino._devices.sampling.realistic_device import counting_waits, realistic
from pytest_qomino._devices.user_devices import LocalDevice, QueuedDevice

_PLAIN_GATES = ("x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr")
_PROPERTIES = ("qiskit_ibm_runtime.models:BackendProperties",)
_KEPT_FAKES = 16
_fakes: dict[tuple[Any, ...], FakeDevice] = {}


def find_device(
    backend: object, readout: str, *, realistic_seed: int | None = None, counts_waiting: bool = False
) -> Device:
    """Return the device for the settings `backend` and `readout`.

    With a `realistic_seed` its noise is realistic. With `counts_waiting`, its qubits decay while they wait.
    """
    device = _device_of(backend, readout)
    if realistic_seed is not None:
        device = _made_realistic(device, realistic_seed)
    device.compiler.way_out = way_out
    return counting_waits(device) if counts_waiting and device.is_trusted and _can_decay(device) else device


def _made_realistic(device: Device, seed: int) -> Device:
    """A device without noise stays so, and a real one has its own."""
    if not device.is_trusted or _has_no_noise(device):
        return device
    if isinstance(device, FakeDevice):
        return realistic(device, seed)
    raise UsageError(
        f"noise='realistic' adds to a calibration, and {device.name} is a simulator with a noise model of its"
        " own. Give a fake device or a Target as the backend, or pass noise='stated'."
    )


def _has_no_noise(device: Device) -> bool:
    if isinstance(device.errors, TargetErrors):
        return not targets.states_errors(device.errors.target) and not any(
            own and (own.t1 or own.t2) for own in device.errors.target.qubit_properties or ()
        )
    return isinstance(device.errors, NoErrors) or device.name == IDEAL


def _can_decay(device: Device) -> bool:
    if isinstance(device, FakeDevice):
        return device.name != IDEAL
    target = device.compiler.target
    return bool(target.qubit_properties) and "delay" in target and not isinstance(device.errors, NoErrors)


def _device_of(backend: object, readout: str) -> Device:
    if is_path(backend):
        path = cast(str, backend)
        return _from_json(own_calibration.text_of_file(path), Path(path).name, readout)
    if isinstance(backend, str):
        return _ideal() if backend == IDEAL else named_fake(backend, readout)
    if local.runs_as(backend, *local.loaded(local.OWN)):
        return local.device_behind(backend)
    if isinstance(backend, BackendV2) and fakes.is_stock_fake(backend):
        return _kept_fake(
            cast(str, backend.name), backend.target, readout, lambda: fakes.calibration_in(backend)
        )
    if isinstance(backend, Target):
        return _kept_fake(
            "Target", backend, readout, lambda: own_calibration.from_target(backend, "The Target")
        )
    if isinstance(backend, Mapping) or local.is_a(backend, _PROPERTIES):
        properties = backend if isinstance(backend, Mapping) else cast(Any, backend).to_dict()
        name = f"the calibration of {properties.get('backend_name', 'a device')}"
        return _from_json(own_calibration.text_of_properties(properties), name, readout)
    if isinstance(backend, BaseSamplerV2):
        return _from_sampler(backend)
    if isinstance(backend, BaseEstimatorV2):
        return _from_estimator(backend)
    if isinstance(backend, BackendV2):
        return _from_backend(backend)
    if local.is_a(backend, local.NOISE_MODEL):
        errors = noise_models.ModelErrors(backend)
        return ModelDevice("NoiseModel", noise_models.target_of(errors), errors)
    hint = " That is a class: call it." if isinstance(backend, type) else ""
    raise UsageError(
        f"backend={shown(backend)} is not allowed.{hint} Give 'ideal', a fake device's name, a BackendV2, a "
        "SamplerV2, an EstimatorV2, an Aer NoiseModel, or a calibration: a Target, BackendProperties or "
        "their JSON file."
    )


@functools.lru_cache(maxsize=_KEPT_FAKES)
def _from_json(text: bytes, name: str, readout: str) -> FakeDevice:
    return fake_from(name, own_calibration.from_json(text, name), readout)


def _kept_fake(name: str, target: Target, readout: str, read: Callable[[], Calibration]) -> FakeDevice:
    """The user may change a target, so a device is found by its figures, and holds a copy."""
    key = (name, readout, target.num_qubits, target.dt, targets.fingerprint(target))
    if (device := _fakes.pop(key, None)) is None:
        device = fake_from(name, read()._replace(target=copy.deepcopy(target)), readout)
    _fakes[key] = device  # The latest comes last.
    for old in list(_fakes)[:-_KEPT_FAKES]:
        _fakes.pop(old, None)
    return device


@functools.cache
def _ideal() -> Device:
    return ModelDevice(IDEAL, targets.open_target([*_PLAIN_GATES, "u", "p", "cp", "ccx"]), NoErrors())


def _simulated(backend: BackendV2, run_options: Mapping[str, object]) -> tuple[Target, StatedErrors | None]:
    """Return the target and the errors of a simulator whose own options `run_options` replace."""
    if local.is_a(backend, local.OWN_BACKEND):
        return backend.target, local.device_behind(backend).errors
    if local.is_a(backend, local.BRAKET_LOCAL + local.AQT_LOCAL + local.IQM_LOCAL):
        return backend.target, _of_another_provider(backend)
    options = {**backend.options, **run_options}
    target, errors = _modelled(backend, options.get("noise_model"))
    errors.is_bounded &= not is_approximate(options)
    return target, errors


def _of_another_provider(backend: Any) -> StatedErrors | None:
    """Return the errors of a local simulator of Braket, AQT or IQM, none of whose targets states them."""
    if local.is_a(backend, local.IQM_LOCAL) and backend.has_resonators():
        return None  # Its errors are on gates that only its own last stage puts in.
    options = dict(backend.simulator.options) if local.is_a(backend, local.AQT_LOCAL) else {}
    model = options.get("noise_model", getattr(backend, "noise_model", None))
    is_ideal = model is None or model.is_ideal()
    errors = NoErrors() if is_ideal else noise_models.ModelErrors(model)
    errors.is_bounded = is_ideal and not is_approximate(options)  # That stage may add noisy gates.
    return errors


def _modelled(backend: BackendV2, model: Any) -> tuple[Target, StatedErrors]:
    target = backend.target
    is_linked = any(targets.live_links(target).values()) and target.build_coupling_map() is not None
    if local.is_a(model, local.NOISE_MODEL) and not model.is_ideal():
        errors = noise_models.ModelErrors(model)
        return target if is_linked else noise_models.target_of(errors), errors
    if local.is_a(backend, local.AER) or isinstance(backend, BasicSimulator):
        gates = [name for name in (*_PLAIN_GATES, "u", "rz") if name in target.operation_names]
        return target if is_linked else targets.open_target(gates), NoErrors()
    return target, TargetErrors(target)


def _from_backend(backend: BackendV2) -> Device:
    if local.is_local_backend(backend):
        return LocalDevice(cast(str, backend.name), *_simulated(backend, {}), backend)
    if local.is_a(backend, local.IBM_BACKEND):  # Its own run() always raises.
        from qiskit_ibm_runtime import SamplerV2

        return _from_sampler(SamplerV2(mode=backend))
    return _real(backend, backend)


def _from_sampler(sampler: BaseSamplerV2) -> Device:
    sampler_options.refuse_unusable_options(sampler)
    backend, name = sampler_options.backend_of(sampler), type(sampler).__name__
    is_local = local.is_local_sampler(sampler, backend)
    if backend is None:
        target = targets.open_target(["u", "cx"])
        if is_local:
            return LocalDevice(name, target, NoErrors(), sampler)
        return QueuedDevice(name, target, None, sampler, is_hardware=True)
    if not is_local:
        return _real(backend, sampler)
    target, errors = _simulated(backend, sampler_options.run_options_of(sampler))
    if not local.is_a(sampler, local.RUNTIME_SAMPLER):
        return LocalDevice(cast(str, backend.name), target, errors, sampler)
    stated = None if sampler_options.has_layer_noise(sampler) else errors
    if sampler_options.twirling_of(sampler) != sampler_options.NO_TWIRLING:
        target = _fit_to_twirl(sampler, target, errors)
    return QueuedDevice(cast(str, backend.name), target, stated, sampler, is_hardware=False)


def _from_estimator(estimator: BaseEstimatorV2) -> Device:
    sampler_options.refuse_unusable_options(estimator)
    backend, name = sampler_options.backend_of(estimator), type(estimator).__name__
    is_local = is_local_estimator(estimator, backend)
    target, errors = targets.open_target(["u", "cx"]), NoErrors() if is_local else None
    if backend is None:
        return EstimatorDevice(name, target, errors, estimator, is_hardware=not is_local)
    if not is_local:
        return EstimatorDevice(*_described(backend, estimator), estimator, is_hardware=True)
    target, modelled = _simulated(backend, sampler_options.run_options_of(estimator))
    stated = None if sampler_options.has_layer_noise(estimator) else modelled
    if local.is_a(estimator, mitigation.RUNTIME_ESTIMATOR):
        target = _fit_to_twirl(estimator, target, modelled)
    return EstimatorDevice(cast(str, backend.name), target, stated, estimator, is_hardware=False)


def _fit_to_twirl(primitive: Primitive, target: Target, errors: StatedErrors | None) -> Target:
    """The runtime's twirling takes IBM's gates. Of two `u` gates side by side, it runs one on both qubits."""
    if isinstance(errors, NoErrors) and target.build_coupling_map() is None:
        return targets.open_target(["rz", "sx", "x", "cx"])
    names = set(target.operation_names)
    if not (unfit := names & {"u", "u2", "u3", "r"}) or not local.is_a(primitive, local.RUNTIME_CLIENT_SIDE):
        return target
    if {"rz", "sx"} <= names:
        return targets.without(target, unfit)
    raise UsageError(
        f"The runtime's local mode cannot twirl the gate {min(unfit)!r} of this simulator: it mixes up their"
        " angles. Use a device or a NoiseModel on rz and sx, or pass the simulator itself as the backend."
    )


def _real(backend: BackendV2, source: BackendV2 | BaseSamplerV2) -> Device:
    """Return the device of `backend`, reached through `source`: a sampler, or itself."""
    return QueuedDevice(*_described(backend, source), source, is_hardware=True)


def _described(backend: BackendV2, source: BackendV2 | Primitive) -> tuple[str, Target, StatedErrors | None]:
    if getattr(backend, "is_mock", False) is True:
        raise UsageError(
            f"{backend.name} is one of IBM's mock devices, which return random data, so its shots say nothing"
            " of the circuit. Rehearse on a fake device, and count the cost with --qomino-dry-run."
        )
    target = backend.target
    is_stated = targets.states_errors(target)
    if local.is_a(backend, local.AER) and not is_stated:  # Its own target lists what Aer cannot compile to.
        target, _ = _simulated(backend, {})
    if local.is_a(backend, local.IONQ):  # Its client sends these as a Z with an angle, and calls that a bug.
        target = targets.without(target, {"p", "cp", "mcphase"})
    errors = HardwareErrors(target) if is_stated else None
    if errors is not None:  # An error that is left out is unknown, not 0.
        links = (p for table in targets.live_links(target).values() for p in table.values())
        is_paired = any(getattr(gate, "num_qubits", 0) == 2 for gate in target.operations)
        errors.is_bounded = not is_paired or any(p and p.error for p in links)
    is_wrapped = source is not backend and local.is_local_backend(backend)
    name = type(source).__name__ if is_wrapped else cast(str, backend.name)
    return name, target, errors
