"""Which backends and samplers are known to run on this machine. All others need the opt-in for hardware.

A class is known by its identity, never by its name, its module's name or its options.
"""

import importlib
import sys
from typing import Any

from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2

AER = ("qiskit_aer:AerSimulator", "qiskit_aer:QasmSimulator", "qiskit_aer:StatevectorSimulator")
AER_SAMPLER = ("qiskit_aer.primitives:SamplerV2",)
NOISE_MODEL = ("qiskit_aer.noise:NoiseModel",)
FAKE = ("qiskit_ibm_runtime.fake_provider.fake_backend:FakeBackendV2",)
IBM_BACKEND = ("qiskit_ibm_runtime:IBMBackend",)
RUNTIME_SAMPLER = (
    "qiskit_ibm_runtime:SamplerV2",
    "qiskit_ibm_runtime.executor_sampler:SamplerV2",
    "qiskit_ibm_runtime.server_side.sampler:SamplerV2",
)
OWN_BACKEND = ("pytest_qomino.primitives:Backend",)
OWN = (*OWN_BACKEND, "pytest_qomino.primitives:Sampler", "pytest_qomino.primitives:Estimator")
IONQ = ("qiskit_ionq.ionq_backend:IonQBackend",)
BRAKET = ("qiskit_braket_provider.providers.braket_backend:BraketBackend",)
BRAKET_LOCAL = ("qiskit_braket_provider:BraketLocalBackend",)
AQT_LOCAL = ("qiskit_aqt_provider._offline_sim.resource:OfflineSimulatorResource",)
IQM_LOCAL = ("iqm.qiskit_iqm.fake_backends.iqm_fake_backend:IQMFakeBackend",)
_BRAKET_ENGINE = ("braket.devices:LocalSimulator",)
_BRAKET_SAMPLER = ("qiskit_braket_provider:BraketSampler",)
RUNTIME_CLIENT_SIDE = (
    "qiskit_ibm_runtime.executor_sampler:SamplerV2",
    "qiskit_ibm_runtime.executor_estimator:EstimatorV2",
)
# What a subclass may replace, since it describes the device and has no part in running a circuit.
_DESCRIPTIVE = frozenset(
    ["__init__", "__repr__", "__str__", "__eq__", "__hash__", "__init_subclass__", "__subclasshook__",
     "target", "name", "max_circuits", "num_qubits", "properties", "configuration", "_default_options",
     "physical_qubits", "_get_conf_dict_from_json", "_set_props_dict_from_json", "_load_json"]
)  # fmt: skip


def loaded(paths: tuple[str, ...]) -> tuple[type, ...]:
    """Return the classes at "module:name". A module that no one has imported can have no instances."""
    found = (getattr(sys.modules.get(module), name, None) for module, name in (p.split(":") for p in paths))
    return tuple(kind for kind in found if isinstance(kind, type))


def is_a(value: object, paths: tuple[str, ...]) -> bool:
    """Do what `isinstance` does, without importing a package that the user has not."""
    return issubclass(type(value), loaded(paths))


def runs_as(value: object, *known: type) -> bool:
    """Tell whether `value` is of a known class, and neither a subclass nor itself changes how that runs."""
    kind = type(value)
    base = next((base for base in kind.__mro__ if base in known), None)
    if base is None:
        return False
    own = set(vars(value)).union(*(vars(added) for added in kind.__mro__ if added not in base.__mro__))
    inherited = {name: part for ancestor in reversed(base.__mro__) for name, part in vars(ancestor).items()}
    return not any(_is_code(inherited.get(name)) or name == "__getattr__" for name in own - _DESCRIPTIVE)


def device_behind(primitive: Any) -> Any:
    """Return the `Device` of one of our own primitives. They lie in a higher layer than this."""
    return primitive._connection.device()


def is_local_backend(backend: object) -> bool:
    """Tell whether `backend` is known to be a simulator on this machine."""
    if runs_as(backend, *loaded(OWN_BACKEND)):
        return not device_behind(backend).is_hardware
    if runs_as(backend, *loaded(BRAKET_LOCAL)):  # Despite its name it can be given any of Braket's devices.
        return runs_as(vars(backend).get("_device"), *loaded(_BRAKET_ENGINE))
    if not runs_as(backend, BasicSimulator, GenericBackendV2, *loaded(AER + FAKE + AQT_LOCAL + IQM_LOCAL)):
        return False
    # A fake hands its circuits to one of these. On IBM's, `simulator` is a flag.
    names = ["sim", "_sim", "simulator"] if is_a(backend, AQT_LOCAL) else ["sim", "_sim"]
    engines = (vars(backend).get(name) for name in names)
    return all(engine is None or is_local_backend(engine) for engine in engines)


def is_local_sampler(sampler: BaseSamplerV2, backend: BackendV2 | None) -> bool:
    """Tell whether `sampler`, which holds `backend` or None, is known to simulate on this machine."""
    if runs_as(sampler, StatevectorSampler):
        return True
    is_known = runs_as(sampler, BackendSamplerV2, *loaded(AER_SAMPLER + RUNTIME_SAMPLER + _BRAKET_SAMPLER))
    return is_known and is_local_backend(backend)


def require_noise(backend: BackendV2 | None) -> None:
    """Raise `ModuleNotFoundError` where Qiskit, for want of Aer, would run a noisy backend without noise."""
    if isinstance(backend, GenericBackendV2) and any(
        stated and stated.error for table in backend.target.values() for stated in table.values()
    ):
        importlib.import_module("qiskit_aer")


def _is_code(part: object) -> bool:
    return callable(part) or isinstance(part, (property, classmethod, staticmethod))
