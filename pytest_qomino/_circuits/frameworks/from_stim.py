"""Stim's circuits. Qubits keep their numbers, and the k-th measurement goes to clbit k."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import stim
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit, Gate
from qiskit.circuit.library import PauliEvolutionGate, PauliProductMeasurement, UnitaryGate
from qiskit.quantum_info import Pauli

from pytest_qomino._circuits.frameworks.shared import refusal, standard
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.size import refuse_past_limit, refuse_too_wide
from pytest_qomino._circuits.tableaus import exact_matrix
from pytest_qomino._core.errors import UsageError

_STANDARD = {name: name.lower() for name in ("X", "Y", "Z", "H", "S", "CX", "CY", "CZ", "SWAP", "ISWAP")}
_STANDARD |= {"I": "id", "S_DAG": "sdg", "SQRT_X": "sx", "SQRT_X_DAG": "sxdg", "SWAPCX": "dcx"}
_ANNOTATIONS = ("DETECTOR", "OBSERVABLE_INCLUDE", "QUBIT_COORDS", "SHIFT_COORDS", "TICK")
_SWAPS_WITH_Z = {"X": "H", "Y": "H_YZ"}
_CONTROLLED_PAULIS = {"CX": "X", "CY": "Y", "CZ": "Z", "XCZ": "X", "YCZ": "Y"}

Annotated = list[tuple[tuple[int, ...], bool]]


def convert(given: stim.Circuit, role: str) -> QuantumCircuit:
    """Stim's gates have no global phase. Those that Qiskit has too get Qiskit's."""
    refuse_too_wide(given.num_qubits, role)
    _refuse_too_long(given)
    conversion = _Conversion(QuantumCircuit(given.num_qubits, given.num_measurements), role)
    for instruction in given.flattened():
        conversion.add(instruction)
    return conversion.circuit


def annotated_parities(given: stim.Circuit) -> tuple[Annotated, Annotated]:
    """Return the detectors and the observables: the clbits of each, and whether their parity is odd."""
    _refuse_too_long(given)
    detectors: list[list[int]] = []
    observables: dict[int, list[int]] = defaultdict(list)
    num_measured = 0
    for instruction in given.flattened():
        num_measured += instruction.num_measurements
        if instruction.name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            clbits = [_clbit_of(target, num_measured, instruction) for target in instruction.targets_copy()]
            if instruction.name == "DETECTOR":
                detectors.append(clbits)
            else:
                observables[int(instruction.gate_args_copy()[0])] += clbits
    sample = given.reference_sample()

    def signed(parities: Sequence[list[int]]) -> Annotated:
        return [(tuple(clbits), bool(sample[clbits].sum() % 2)) for clbits in parities]

    return signed(detectors), signed([observables[index] for index in sorted(observables)])


class _Conversion:
    def __init__(self, circuit: QuantumCircuit, role: str) -> None:
        self.circuit, self._role = circuit, role
        self._num_measured = 0

    def add(self, instruction: stim.CircuitInstruction) -> None:
        name, data = instruction.name, stim.gate_data(instruction.name)
        if name in _ANNOTATIONS:
            return
        is_channel = data.is_noisy_gate and (not data.produces_measurements or name.startswith("HERALDED"))
        if is_channel or any(instruction.gate_args_copy()):
            way_out = "Give circuit.without_noise(), and the noise in backend=."
            raise refusal(self._role, instruction, "which is noise", way_out)
        for targets in instruction.target_groups():
            if any(target.is_sweep_bit_target for target in targets):
                raise refusal(
                    self._role, instruction, "whose sweep bit has no value", "Write the gate itself."
                )
            if name == "MPAD":
                self.circuit.store(self._next_clbit(), bool(targets[0].value))
            elif data.takes_pauli_targets or name in ("MXX", "MYY", "MZZ"):
                self._add_product(instruction, targets)
            elif data.produces_measurements or data.is_reset:
                self._add_collapse(
                    name, targets[0], measures=data.produces_measurements, resets=data.is_reset
                )
            elif any(target.is_measurement_record_target for target in targets):
                self._add_feedback(instruction, targets)
            else:
                self._add_gate(name, [target.value for target in targets])

    def _add_gate(self, name: str, qubits: Sequence[int]) -> None:
        append(
            self.circuit, CircuitInstruction(_gate(name), [self.circuit.qubits[qubit] for qubit in qubits])
        )

    def _add_collapse(self, name: str, target: stim.GateTarget, *, measures: bool, resets: bool) -> None:
        turn = [_SWAPS_WITH_Z[name[-1]]] if name[-1] in _SWAPS_WITH_Z else []
        flip = ["X"] if target.is_inverted_result_target else []
        qubit = self.circuit.qubits[target.value]
        if measures:
            for gate in (*turn, *flip):
                self._add_gate(gate, [target.value])
            append(self.circuit, CircuitInstruction(standard("measure"), [qubit], [self._next_clbit()]))
        if resets:
            append(self.circuit, CircuitInstruction(standard("reset"), [qubit]))
        for gate in turn if resets else (*flip, *turn):
            self._add_gate(gate, [target.value])

    def _add_product(self, instruction: stim.CircuitInstruction, targets: Sequence[stim.GateTarget]) -> None:
        name, product = instruction.name, stim.PauliString(0)
        for target in targets:
            letter = name[1] if target.is_qubit_target else target.pauli_type
            sign = "-" if target.is_inverted_result_target else "+"
            product *= stim.PauliString(f"{sign}{letter}{target.value}")
        if product.sign.imag:
            raise refusal(self._role, instruction, "whose product is not Hermitian", "Name each qubit once.")
        qubits, is_negative = product.pauli_indices(), product.sign == -1
        label = "".join("IXYZ"[product[qubit]] for qubit in reversed(qubits))
        if name.startswith("SPP"):
            time = -np.pi / 4 if is_negative != (name == "SPP_DAG") else np.pi / 4
            if qubits:
                self.circuit.append(PauliEvolutionGate(Pauli(label), time), qubits)
        elif qubits:
            pauli = -Pauli(label) if is_negative else Pauli(label)
            self.circuit.append(PauliProductMeasurement(pauli), qubits, [self._next_clbit()])
        else:
            self.circuit.store(self._next_clbit(), is_negative)

    def _add_feedback(self, instruction: stim.CircuitInstruction, targets: Sequence[stim.GateTarget]) -> None:
        name, (control, target) = instruction.name, targets
        if name in ("XCZ", "YCZ") or (name == "CZ" and control.is_qubit_target):
            control, target = target, control
        if not target.is_qubit_target and name != "CZ":
            raise refusal(self._role, instruction, "which changes a result", "Let the result be the control.")
        if target.is_qubit_target:  # A CZ between two results is only a phase.
            clbit = self.circuit.clbits[_clbit_of(control, self._num_measured, instruction)]
            with self.circuit.if_test((clbit, True)):
                self.circuit.append(_gate(_CONTROLLED_PAULIS[name]), [target.value])

    def _next_clbit(self) -> Clbit:
        self._num_measured += 1
        return self.circuit.clbits[self._num_measured - 1]


@functools.cache
def _gate(name: str) -> Gate:
    if name in _STANDARD:
        return standard(_STANDARD[name])
    return UnitaryGate(exact_matrix(stim.Tableau.from_named_gate(name)), label=name)


def _clbit_of(target: stim.GateTarget, num_measured: int, instruction: stim.CircuitInstruction) -> int:
    if not target.is_measurement_record_target or num_measured + target.value < 0:
        raise UsageError(
            f"The Stim circuit holds {str(instruction)[:120]}, which names something other than an earlier"
            " measurement. Name measurements alone; for Pauli strings, use Flows."
        )
    return int(num_measured + target.value)


def _refuse_too_long(circuit: stim.Circuit) -> int:
    """Return how many instructions it has with its loops unrolled, if that is within the limit."""
    size = 0
    for one in circuit:
        if isinstance(one, stim.CircuitRepeatBlock):
            size += one.repeat_count * max(1, _refuse_too_long(one.body_copy()))
        else:
            size += 1 if one.name in _ANNOTATIONS else len(one.target_groups())
    return refuse_past_limit(size)
