"""`Backend`."""

import copy
import uuid
from collections import Counter
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2, JobV1, Options
from qiskit.result import Result
from qiskit.result.models import ExperimentResult, ExperimentResultData
from qiskit.transpiler import CouplingMap, Target

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._core.arguments import DeviceArguments
from pytest_qomino._core.errors import UsageError, is_whole, shown, suggestion
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import numbers_of
from pytest_qomino._devices.targets import open_target
from pytest_qomino.primitives._calls import Call
from pytest_qomino.primitives._clbits import sample_clbits
from pytest_qomino.primitives._connection import Connection, Seed
from pytest_qomino.primitives._jobs import FinishedBackendJob
from pytest_qomino.primitives._layouts import on_physical_qubits
from pytest_qomino.primitives._noiseless import noiseless_device
from pytest_qomino.primitives._templates import bound_circuits

_VERSION = "1"
_NO_VALUES = np.zeros(0)
# Options of IBM's devices that libraries pass to any backend, and the values at which they change nothing.
_IDLE_OPTIONS: dict[str, tuple[object, ...]] = {
    "meas_level": (None, 2),
    "meas_return": (None, "avg", "single"),
    "init_qubits": (None, True),
    "rep_delay": (None,),
    "noise_model": (None,),
}


class Backend(BackendV2):
    """A `BackendV2` on any device that a check takes. It has that device's name and target.

    A circuit whose instructions are all in the target runs on the qubits that it names, as on any backend.
    Any other is compiled. `run` has the options `shots`, `memory` and `seed_simulator`.

    Args:
        backend: "ideal", a fake device's name, a `BackendV2`, a `SamplerV2` or an Aer `NoiseModel`. By
            default it is the device of the test that uses it, and "ideal" outside pytest.
        seed: Calls differ from each other, and the same calls repeat under the same seed. By default it is
            the test's seed. Outside pytest there is then none.
        **settings: The settings of a check that describe its device: `noise`, `readout` and
            `optimization_level`.

    Examples:
        >>> from qiskit import QuantumCircuit, transpile
        >>> from pytest_qomino.primitives import Backend
        >>> backend = Backend("fake_manila", seed=1)
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.x(0)
        >>> circuit.measure_all()
        >>> counts = backend.run(transpile(circuit, backend), shots=100).result().get_counts()
        >>> backend.num_qubits, max(counts, key=counts.get)
        (5, '01')
    """

    __module__ = "pytest_qomino.primitives"

    def __init__(
        self, backend: object = None, *, seed: Seed | None = None, **settings: Unpack[DeviceArguments]
    ) -> None:
        self._connection = Connection("Backend", {"backend": backend, "seed": seed, **settings})
        self._name: str | None = None
        super().__init__(backend_version=_VERSION)

    def __repr__(self) -> str:
        return f"<{type(self).__module__}.{type(self).__name__} at {id(self):#x}>"

    @property
    def name(self) -> str:
        """The device's name."""
        return self._name or self._connection.device().name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name

    @property
    def target(self) -> Target:
        """A copy of the device's target. To change it changes nothing about the device."""
        device, targets = self._connection.device(), self._connection.ledgers()[-1].targets
        if device not in targets:
            targets[device] = _target_of(device)
        return targets[device]

    @property
    def coupling_map(self) -> CouplingMap | None:
        return self.target.build_coupling_map()

    @property
    def max_circuits(self) -> None:
        return None

    @property
    def options(self) -> Options:
        """The defaults of `run`. What a test sets on the fixture ends with that test."""
        ledgers = self._connection.ledgers()
        if ledgers[-1].options is None:
            earlier = [ledger.options for ledger in ledgers if ledger.options is not None]
            ledgers[-1].options = copy.copy(earlier[-1]) if earlier else self._default_options()
        return ledgers[-1].options

    @property
    def calls(self) -> list[Call]:
        """Each circuit that has been run. The fixture lists those of the current test and of its fixtures."""
        return self._connection.calls

    @classmethod
    def _default_options(cls) -> Options:
        return Options(shots=1024, memory=False, seed_simulator=None)

    def set_options(self, **fields: Any) -> None:
        """Change the defaults of `run`."""
        if unknown := fields.keys() - set(self.options):
            raise AttributeError(
                f"{min(unknown)!r} is not an option. The options are: {', '.join(self.options)}."
            )
        self.options.update_options(**fields)

    def run(self, run_input: QuantumCircuit | Iterable[QuantumCircuit], **options: Any) -> JobV1:
        """Run one circuit or several, and return a job that is done.

        A `seed_simulator` gives the same shots in every call, as in Aer.
        """
        chosen = _checked(dict(self.options), options)
        shots = int(chosen["shots"])
        calls = [
            Call(circuit=circuit.copy(), values=_NO_VALUES, shots=shots, total_shots=shots)
            for circuit in _circuits_in(run_input)
        ]
        with self._connection.sender(chosen["seed_simulator"]) as sender:
            target = sender.device.compiler.target_for_transpile
            placed = [on_physical_qubits(call.circuit, target) for call in calls]
            circuits = [bound_circuits(circuit, _NO_VALUES, is_sampled=True)[0] for circuit in placed]
            tables = sample_clbits(sender, [(bound, shots) for bound in circuits])
        results = [
            _result_of(call.circuit, table, sender.notes([bound]), has_memory=bool(chosen["memory"]))
            for call, bound, table in zip(calls, circuits, tables, strict=True)
        ]
        self._connection.record(calls)
        result = Result(
            backend_name=sender.device.name,
            backend_version=_VERSION,
            job_id=str(uuid.uuid4()),
            success=True,
            status="COMPLETED",
            results=results,
        )
        return FinishedBackendJob(self, result)


def _target_of(device: Device) -> Target:
    if device is noiseless_device():
        return open_target(name for name, gate in STANDARD.items() if gate.num_qubits)
    return copy.deepcopy(device.compiler.target_for_transpile)


def _checked(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        if name not in defaults and not any(value == idle for idle in _IDLE_OPTIONS.get(name, ())):
            raise UsageError(
                f"Backend.run() cannot heed {name}={shown(value)}.{suggestion(name, defaults)} It gives bits,"
                f" under the noise of its device, and its options are: {', '.join(defaults)}."
            )
    chosen = defaults | {name: value for name, value in given.items() if value is not None}
    if not is_whole(chosen["shots"], least=1):
        raise UsageError(f"shots={shown(chosen['shots'])} is not allowed. Give a whole number from 1.")
    if chosen["seed_simulator"] is not None and not is_whole(chosen["seed_simulator"]):
        raise UsageError(
            f"seed_simulator={shown(chosen['seed_simulator'])} is not allowed. Give a whole number from 0."
        )
    return chosen


def _circuits_in(given: QuantumCircuit | Iterable[QuantumCircuit]) -> list[QuantumCircuit]:
    if isinstance(given, Iterable) and not isinstance(given, (QuantumCircuit, str)):
        circuits = list(given)
    else:
        circuits = [given]
    for circuit in circuits:
        if not isinstance(circuit, QuantumCircuit):
            raise UsageError(f"Backend.run() got {shown(circuit)}. Give a QuantumCircuit, or a list of them.")
        if circuit.num_parameters:
            raise UsageError(
                f"The circuit has unbound parameters: {shown([one.name for one in circuit.parameters])}. Bind"
                " them with assign_parameters(), or use a Sampler."
            )
    return circuits


def _result_of(
    circuit: QuantumCircuit, clbits: np.ndarray, notes: dict[str, list[str]], *, has_memory: bool
) -> ExperimentResult:
    data = ExperimentResultData()
    if circuit.num_clbits:
        outcomes = numbers_of(clbits)
        counts = {hex(outcome): count for outcome, count in Counter(outcomes).items()}
        data = ExperimentResultData(counts=counts, memory=list(map(hex, outcomes)) if has_memory else None)
    header = {
        "name": circuit.name,
        "n_qubits": circuit.num_qubits,
        "memory_slots": circuit.num_clbits,
        "qreg_sizes": [[register.name, register.size] for register in circuit.qregs],
        "creg_sizes": [[register.name, register.size] for register in circuit.cregs],
        "metadata": circuit.metadata,
    }
    if [clbit for register in circuit.cregs for clbit in register] != list(circuit.clbits):
        del header["creg_sizes"]  # Qiskit would cut each outcome at the wrong places, and drop loose clbits.
    return ExperimentResult(shots=len(clbits), success=True, data=data, status="DONE", header=header, **notes)
