"""A backend that Qomino takes for a real device, and that is worse than it says."""

import itertools
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.providers import BackendV2, Options

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.private import append
from pytest_qomino._devices.device import derived_seed, unheard
from pytest_qomino._devices.experiment import Compiled, counts_of
from pytest_qomino._devices.noise.realistic import RealisticErrors
from pytest_qomino._devices.noise.schedule import Schedule
from pytest_qomino._devices.noise.sizes import couplings_of
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.providers.fakes import calibration_of
from pytest_qomino._devices.sampling import operations
from pytest_qomino._devices.sampling.channels import FinalReadouts
from pytest_qomino._devices.sampling.direct import DirectSampler

_KEPT_SAMPLERS = 64


def mock_hardware(name: str, scale: float, seed: int) -> "MockHardware":
    """Return a backend that states the errors of the fake device `name`, and has `scale` times as much.

    Its noise is realistic, on the day that `seed` picks. `scale` multiplies the errors of gates and readout,
    and divides T1 and T2. ZZ is as the calibration measured it, though the target does not say so.
    """
    return MockHardware(name, scale, seed)


class MockHardware(BackendV2):
    """`jobs`, `circuits` and `shots` count what it has been sent. It runs no loop that has a `break`."""

    def __init__(self, name, scale, seed):
        super().__init__(name=name.replace("fake", "mock"))
        self._target, misreads, zz = calibration_of(name)
        self._errors = RealisticErrors(TargetErrors(self._target, misreads), seed, scale)
        self._couplings = couplings_of(self._target, zz)
        self._readouts = FinalReadouts(self._errors, _instructions)
        self._seeds = (derived_seed("mock", seed, number) for number in itertools.count())
        self._samplers = {}
        self.jobs = self.circuits = self.shots = 0

    @property
    def target(self):
        return self._target

    @property
    def max_circuits(self):
        return None

    @classmethod
    def _default_options(cls):
        return Options(shots=1024)

    def run(self, run_input, shots=1024, **_):
        circuits = run_input if isinstance(run_input, list) else [run_input]
        self.jobs += 1
        self.circuits += len(circuits)
        self.shots += shots * len(circuits)
        alike = defaultdict(list)  # Circuits that differ only in their last one-qubit gates share states.
        for index, circuit in enumerate(circuits):
            end, bases, clbits = _readout_of(circuit)
            alike[self._sampler(circuit, end, tuple(clbits))].append((index, bases, clbits))
        counts = {}
        for sampler, members in alike.items():
            readouts = [[self._readouts.of(q, bases[q]) for q in clbits] for _, bases, clbits in members]
            table = sampler.sample(readouts, [shots] * len(members), next(self._seeds), unheard)
            for (index, _, clbits), part in zip(members, np.split(table, len(members)), strict=True):
                bits = part[:, len(clbits) :].copy()
                bits[:, list(clbits.values())] = part[:, : len(clbits)]
                counts[index] = {hex(outcome): count for outcome, count in counts_of(bits).items()}
        result, job_id = SimpleNamespace(get_counts=counts.__getitem__), f"mock-{self.jobs}"
        return SimpleNamespace(result=lambda: result, job_id=lambda: job_id)

    def _sampler(self, circuit, end, measured):
        body = circuit.data[:end]
        key = object()
        if not circuit.has_control_flow_op() and all(one.name not in ("store", "delay") for one in body):
            gates = tuple((one.name, one.qubits, one.clbits, *one.params) for one in body)
            key = (gates, tuple(circuit.clbits), measured)
        if key not in self._samplers:
            if len(self._samplers) == _KEPT_SAMPLERS:
                self._samplers.clear()
            short = circuit.copy_empty_like()
            for instruction in body:
                append(short, instruction)
            timed = Schedule(short, self._errors.seconds, self._couplings).circuit
            compiled = Compiled(
                circuit=timed, measured=measured, keeps_clbits=True, num_two_qubit_gates=0, forecast=None
            )
            self._samplers[key] = DirectSampler(operations.read(compiled, self._errors))
        return self._samplers[key]


def _readout_of(circuit):
    """Return where the last barrier ends, and each qubit's gates and clbit after it.

    If more than a change of basis and a measurement follows there, nothing is split off.
    """
    data, bases, clbits = circuit.data, defaultdict(tuple), {}
    end = next((index + 1 for index in reversed(range(len(data))) if data[index].name == "barrier"), 0)
    for instruction in data[end:]:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        if not end or len(qubits) != 1 or qubits[0] in clbits:
            return len(data), {}, {}
        if instruction.name == "measure":
            clbits[qubits[0]] = circuit.find_bit(instruction.clbits[0]).index
        elif instruction.is_standard_gate():
            bases[qubits[0]] += ((instruction.name, *instruction.params),)
        else:
            return len(data), {}, {}
    return end, bases, clbits


def _instructions(basis):
    return [CircuitInstruction(STANDARD[name].base_class(*angles)) for name, *angles in basis]
