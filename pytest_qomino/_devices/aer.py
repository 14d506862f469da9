"""Shots from Aer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.exceptions import QiskitError
from qiskit.transpiler import Target
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._circuits.wiring import busy_wires, links_of
from pytest_qomino._core.errors import LimitError
from pytest_qomino._devices.bitwise import bitwise
from pytest_qomino._devices.experiment import Compiled, Counts
from pytest_qomino._devices.failures import refusing
from pytest_qomino._devices.stated_errors import TargetErrors
from pytest_qomino._exact.mixture import SMALL_WIRES
from pytest_qomino._exact.mps import MAX_BOND, MatrixProduct
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import GateSequence, steps_of

MAX_STATEVECTOR_QUBITS = 20
MAX_STATEVECTOR_WORK = 2**36  # Gates times amplitudes times noisy shots, in one run: some minutes.
MAX_NOISY_BOND = 16
_MAX_DENSITY_MATRIX_QUBITS = 9


def run_on_aer(model: Any, circuit: QuantumCircuit, compiled: Compiled, shots: int, seed: int) -> Counts:
    """Return the counts of `circuit` under a noise model, or with none."""
    from qiskit_aer import AerSimulator

    method = method_for(compiled, is_noisy=model is not None)
    if method == "statevector" and model is not None:
        width = len(busy_wires(circuit))
        if len(circuit.data) * shots << width > MAX_STATEVECTOR_WORK:
            raise LimitError(
                f"{shots:,} noisy shots of {len(circuit.data):,} instructions on {width} qubits would "
                "take too long: their product with 2^qubits may reach 2^36. Lower shots and retry_budget, "
                "or check a narrower case under noise."
            )
    simulator = AerSimulator(
        method=method,
        noise_model=model,
        # Where Aer drops a qubit that cannot reach a measurement, it may drop the end of an if with it.
        enable_truncation=len(busy_wires(circuit)) < circuit.num_qubits,
        max_parallel_threads=1,  # The tests of a suite run side by side, and small circuits gain nothing.
        matrix_product_state_truncation_threshold=1e-10,  # At Aer's 1e-16, rounding errors swell the bonds.
    )
    with refusing("Aer could not run the circuit", "Try a fake device such as fake_fez, or no backend."):
        result = simulator.run(bitwise(circuit), shots=shots, seed_simulator=seed).result()
        if not result.success:
            raise QiskitError(result.status)
    own, width = compiled.circuit.num_clbits, len(compiled.measured)
    counts: Counts = Counter()
    for key, count in result.data(0)["counts"].items():
        clbits = int(key, 16)
        kept = clbits % 2**own if compiled.keeps_clbits else 0
        counts[(clbits >> own) % 2**width | kept << width] += count
    return counts


def neighbourly_order(circuit: QuantumCircuit) -> list[int]:
    """Return the busy wires with linked ones close together, which a matrix product state needs."""
    links = np.zeros((circuit.num_qubits,) * 2)
    for first, second in links_of(circuit):
        links[first, second] = links[second, first] = 1
    busy = busy_wires(circuit)
    return [wire for wire in reverse_cuthill_mckee(csr_matrix(links)).tolist() if wire in busy]


def method_for(compiled: Compiled, *, is_noisy: bool) -> str:
    """Return the method by which Aer should simulate `compiled`, or refuse it as too large."""
    if "method" not in compiled.cache:
        compiled.cache["method"] = _method(compiled, is_noisy)
    return compiled.cache["method"]


def _method(compiled: Compiled, is_noisy: bool) -> str:
    wires = sorted(busy_wires(compiled.circuit).union(compiled.measured))
    if len(wires) <= _MAX_DENSITY_MATRIX_QUBITS:
        return "automatic"
    if len(wires) <= SMALL_WIRES:
        return "statevector"
    # Aer would try for hours on a state that is too entangled; our own simulator finds that out at once.
    state = MatrixProduct(wires, MAX_NOISY_BOND if is_noisy else MAX_BOND)
    try:
        for step in steps_of(compiled.circuit):
            if isinstance(step, GateSequence):
                state.run(step)
    except Unfit as cause:
        if len(wires) <= MAX_STATEVECTOR_QUBITS:
            return "statevector"
        raise LimitError(
            f"Shots of this {len(wires)}-qubit circuit cannot be simulated: a statevector holds at most "
            f"{MAX_STATEVECTOR_QUBITS} qubits, and {cause}. Check a narrower case under noise."
        ) from None
    return "matrix_product_state"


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

        model = NoiseModel(basis_gates=sorted(self._errors.target.operation_names))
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

    def with_relaxing_delays(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Return `circuit` with relaxation after each delay, which no table of errors can express."""
        from qiskit_aer.noise import RelaxationNoisePass

        target = self._errors.target
        if not target.qubit_properties or all(
            instruction.name != "delay" for instruction, _ in walk(circuit)
        ):
            return circuit
        t1s = [properties.t1 or float("inf") for properties in target.qubit_properties]
        t2s = [min(p.t2 or float("inf"), 2 * t1) for p, t1 in zip(target.qubit_properties, t1s, strict=True)]
        return RelaxationNoisePass(t1s, t2s, dt=target.dt, op_types=Delay)(circuit)

    def _errors_of(self, name: str, qubits: tuple[int, ...]) -> list[Any]:
        from qiskit_aer.noise.device import basic_device_gate_errors

        target = self._errors.target
        if name not in target or target[name].get(qubits) is None:
            return []
        if (name, qubits) not in self._gate_errors:
            single = Target(num_qubits=target.num_qubits, qubit_properties=target.qubit_properties)
            single.add_instruction(
                target.operation_from_name(name), {qubits: target[name][qubits]}, name=name
            )
            self._gate_errors[name, qubits] = [error for *_, error in basic_device_gate_errors(target=single)]
        return self._gate_errors[name, qubits]
