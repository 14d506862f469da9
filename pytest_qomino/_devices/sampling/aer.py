"""Shots from Aer."""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.transpiler import QubitProperties, Target

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._circuits.wiring import busy_wires, links_of
from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import MAX_AER_QUBITS, MAX_BOND, MAX_NOISY_BOND, NARROW_WIRES
from pytest_qomino._devices.device import Device, Progress, TooCostly, derived_seed, unheard
from pytest_qomino._devices.experiment import Compiled, Counts, Request
from pytest_qomino._devices.failures import refusing
from pytest_qomino._devices.forecast import Qubits
from pytest_qomino._devices.noise.noise_models import ModelErrors
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.sampling.bitwise import bitwise
from pytest_qomino._exact.mps import MatrixProduct
from pytest_qomino._exact.steps import GateSequence, steps_of

_MAX_DENSITY_MATRIX_QUBITS = 9
_SECONDS_BETWEEN_NEWS = 2.0
# Seconds for one instruction, on the machine of docs/figures.md: its overhead, and each amplitude's cost.
_PER_INSTRUCTION, _PER_AMPLITUDE = 4e-6, 4e-9
_PER_ERROR = 2e-3  # Seconds for Aer to read one error of a model, as it does on each run.
_EXACT_UP_TO = {
    "matrix_product_state_truncation_threshold": 1e-10,
    "zero_threshold": 1e-10,
    "chop_threshold": 1e-8,
}


class ModelDevice(Device):
    """Aer with the user's noise model, or with none."""

    def run(self, requests: Sequence[Request], seed: int, progress: Progress = unheard) -> list[Counts]:
        return [
            run_on_aer(self._model(r)[0], self.compiler.measuring(r), r, derived_seed(seed, index), progress)
            for index, r in enumerate(requests)
        ]

    def estimate(self, requests: Sequence[Request]) -> float:
        is_noisy = isinstance(self.errors, ModelErrors)
        return sum(seconds(r.compiled, r.shots, is_noisy) + self._model(r)[1] * _PER_ERROR for r in requests)

    def _model(self, request: Request) -> tuple[Any, int]:
        """Return the part of the model that a request needs, and its number of errors."""
        if not isinstance(self.errors, ModelErrors):
            return None, 0
        compiled = request.compiled
        if "model" not in compiled.cache:
            qubits = busy_wires(compiled.circuit).union(compiled.measured)
            compiled.cache["model"] = self.errors.on_qubits(qubits)
        return compiled.cache["model"]


def is_approximate(options: Mapping[str, Any]) -> bool:
    """Tell whether a simulator with these options may stray from its circuit in ways that no one states."""
    return (
        options.get("method") == "extended_stabilizer"
        or options.get("matrix_product_state_max_bond_dimension") is not None
        or any((options.get(name) or 0) > most for name, most in _EXACT_UP_TO.items())
    )


def run_on_aer(
    model: Any, circuit: QuantumCircuit, request: Request, seed: int, progress: Progress
) -> Counts:
    """Return the counts of `circuit`, which is that of `request`, under a noise model or with none."""
    from qiskit_aer import AerSimulator

    compiled, is_noisy = request.compiled, model is not None
    simulator = AerSimulator(
        method=_method(compiled, is_noisy).name,
        noise_model=model,
        # Where Aer drops a qubit that cannot reach a measurement, it may drop the end of an if with it.
        enable_truncation=len(busy_wires(circuit)) < circuit.num_qubits,
        max_parallel_threads=1,  # The tests of a suite run side by side, and small circuits gain nothing.
        matrix_product_state_truncation_threshold=1e-10,  # At Aer's 1e-16, rounding errors swell the bonds.
    )
    circuit, own, width = bitwise(circuit), compiled.circuit.num_clbits, len(compiled.measured)
    each_shot = seconds(compiled, request.shots, is_noisy) - seconds(compiled, 1, is_noisy)
    size = math.ceil(request.shots / (1 + each_shot // _SECONDS_BETWEEN_NEWS))
    counts: Counts = Counter()
    for start in range(0, request.shots, size):
        shots = min(size, request.shots - start)
        with refusing("Aer could not run the circuit", "Check it without a backend."):
            result = simulator.run(circuit, shots=shots, seed_simulator=seed).result()
            if not result.success:
                raise QiskitError(result.status)
        for key, count in result.data(0)["counts"].items():
            clbits = int(key, 16)
            kept = clbits % 2**compiled.num_kept_clbits
            counts[(clbits >> own) % 2**width | kept << width] += count
        progress(shots)
        seed = derived_seed(seed)
    return counts


def seconds(compiled: Compiled, shots: int, is_noisy: bool) -> float:
    """Return about how long Aer takes for `shots`, or raise `TooCostly` if it cannot run `compiled`."""
    method = _method(compiled, is_noisy)
    return method.seconds_a_run * min(shots, method.most_runs)


def neighbourly_order(circuit: QuantumCircuit) -> list[int]:
    """Return the busy wires with linked ones close together, which a matrix product state needs."""
    from scipy.sparse import csgraph, csr_matrix

    links = np.zeros((circuit.num_qubits,) * 2)
    for first, second in links_of(circuit):
        links[first, second] = links[second, first] = 1
    busy = busy_wires(circuit)
    return [wire for wire in csgraph.reverse_cuthill_mckee(csr_matrix(links)).tolist() if wire in busy]


class _Method(NamedTuple):
    """One of Aer's methods. Past `most_runs` shots, further ones cost next to nothing."""

    name: str
    seconds_a_run: float
    most_runs: float


def _method(compiled: Compiled, is_noisy: bool) -> _Method:
    if "method" not in compiled.cache:
        wires = sorted(busy_wires(compiled.circuit).union(compiled.measured))
        name, amplitudes = _name_and_size(compiled, wires, is_noisy)
        kinds = [instruction.name for instruction, _ in walk(compiled.circuit)]
        is_dynamic = compiled.circuit.has_control_flow_op() or "measure" in kinds or "reset" in kinds
        most_runs = math.inf
        if not is_dynamic and not is_noisy:
            most_runs = 1
        elif not is_dynamic and name == "automatic":  # It takes a density matrix for more shots.
            most_runs = 2 ** len(wires)
        each = (len(kinds) + 3 * len(compiled.measured)) * (_PER_INSTRUCTION + amplitudes * _PER_AMPLITUDE)
        compiled.cache["method"] = _Method(name, each, most_runs)
    return compiled.cache["method"]


def _name_and_size(compiled: Compiled, wires: list[int], is_noisy: bool) -> tuple[str, int]:
    """Return a method, and the amplitudes that one instruction costs as much as."""
    if len(wires) <= NARROW_WIRES:
        return "automatic" if len(wires) <= _MAX_DENSITY_MATRIX_QUBITS else "statevector", 2 ** len(wires)
    # Aer would try for hours on a state that is too entangled; our own simulator finds that out at once.
    for bond in (4, MAX_NOISY_BOND if is_noisy else MAX_BOND):
        state = MatrixProduct(wires, bond)
        try:
            for step in steps_of(compiled.circuit):
                if isinstance(step, GateSequence):
                    state.run(step)
        except Unfit as unfit:
            cause = unfit
        else:
            return "matrix_product_state", 100 * len(wires) + 10 * min(bond, 32) ** 3
    if len(wires) <= MAX_AER_QUBITS:
        return "statevector", 2 ** len(wires)
    raise TooCostly(
        compiled,
        f"Shots of this {len(wires)}-qubit circuit cannot be simulated: it is too wide for a statevector, "
        f"and {cause}",
    )


class DeviceModel:
    """Aer's noise model of a device, cut down to each circuit, since Aer pays for all of it on each run."""

    def __init__(self, errors: TargetErrors) -> None:
        self._errors = errors
        self._gate_errors: dict[tuple[str, tuple[int, ...]], list[Any]] = {}

    def for_circuit(self, circuit: QuantumCircuit, order: Sequence[int] | None = None) -> Any:
        """Return the model that acts on `circuit` as `NoiseModel.from_backend` does.

        With `order`, it is for the circuit once qubit `order[i]` has been moved to wire i.
        """
        from qiskit_aer.noise import NoiseModel, ReadoutError

        errors = self._errors
        for instruction, on in walk(circuit):
            if instruction.name == "measure" and errors.misreads(instruction, on[0]) != errors.readout(on[0]):
                raise UsageError(
                    f"Only Aer can sample this circuit, and it cannot give {instruction.label!r} a readout"
                    " error of its own. Use measure in its place, or check it without a backend."
                )
        model = NoiseModel(basis_gates=sorted(errors.target.operation_names))
        for name, qubits in sorted({(instruction.name, qubits) for instruction, qubits in walk(circuit)}):
            if name in IDLING:
                continue
            wires = qubits if order is None else [order.index(qubit) for qubit in qubits]
            if name == "measure":
                up, down = self._errors.readout(qubits[0])
                model.add_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]), wires)
            for error in self._errors_of(name, qubits):
                model.add_quantum_error(error, name, wires)
        return model

    def with_own_noise(self, circuit: QuantumCircuit, wires: Qubits | None = None) -> QuantumCircuit:
        """Return `circuit` with what no table of errors can express: decay in delays, and wrong angles."""
        from qiskit_aer.noise import thermal_relaxation_error

        errors, whole = self._errors, circuit.copy_empty_like()
        wire_of = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True))
        for instruction in circuit.data:
            on = tuple([wire_of[qubit] for qubit in instruction.qubits])
            if blocks := blocks_of(instruction):
                inner = [self.with_own_noise(block, on) for block in blocks]
                instruction = instruction.replace(operation=instruction.operation.replace_blocks(inner))
            elif instruction.name == "delay" and min(times := errors.lifetimes(on[0])) < math.inf:
                decay = thermal_relaxation_error(*times, errors.seconds(instruction, on))
                instruction = CircuitInstruction(decay.to_instruction(), instruction.qubits)
            elif instruction.is_standard_gate() and on:
                ideal, real = instruction.matrix, errors.matrix(instruction, on)
                if real is not None and not np.array_equal(ideal, real):
                    excess = UnitaryGate(ideal.conj().T @ real, check_input=False)
                    append(whole, CircuitInstruction(excess, instruction.qubits))
            append(whole, instruction)
        return whole

    @functools.cached_property
    def _qubit_properties(self) -> list[QubitProperties]:
        return [QubitProperties(*self._errors.lifetimes(q)) for q in range(self._errors.target.num_qubits)]

    def _errors_of(self, name: str, qubits: tuple[int, ...]) -> list[Any]:
        from qiskit_aer.noise.device import basic_device_gate_errors

        target = self._errors.target
        if (properties := self._errors.properties(name, qubits)) is None:
            return []
        if (name, qubits) not in self._gate_errors:
            single = Target(num_qubits=target.num_qubits, qubit_properties=self._qubit_properties)
            operation = target.operation_from_name(name)
            single.add_instruction(operation, {qubits: properties}, name=name)
            self._gate_errors[name, qubits] = [error for *_, error in basic_device_gate_errors(target=single)]
        return self._gate_errors[name, qubits]
