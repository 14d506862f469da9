"""Either side of `Equivalent` as a process: a circuit, a channel or an isometry."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Choi, Kraus, Stinespring
from qiskit.quantum_info.operators.channel.quantum_channel import QuantumChannel

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._exact.actions import refuse_too_large
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.entries import factor_of, table_of
from pytest_qomino._exact.instruments import Action
from pytest_qomino._exact.mixture import Branch, run
from pytest_qomino._exact.steps import Step, steps_of, touched_wires
from pytest_qomino._expectations.matrices import nearest_isometry, read_matrix

MAX_CHANNEL_QUBITS = 5  # In any form but Kraus operators, whose size is only that of a few matrices.
_FORMS = "a circuit, a gate, a channel such as Kraus, or a matrix with orthonormal columns"


@dataclass(frozen=True, eq=False)
class Operators:
    """Kraus operators, as an array over outputs, inputs and operators. `typed` are not normalised."""

    kraus: np.ndarray
    typed: np.ndarray
    is_channel: bool

    @property
    def num_inputs(self) -> int:
        return int(self.kraus.shape[1]).bit_length() - 1

    @property
    def num_outputs(self) -> int:
        return len(self.kraus).bit_length() - 1


@dataclass(frozen=True, eq=False)
class Wiring:
    """A program, and what of it is compared.

    Attributes:
        starts: The wires that take the input. All others start in 0.
        ends: The wires whose state is compared. All others are discarded.
        clbits: Those that are compared by branching on them.
        finals: Those that are compared by reading them off their wires, which are not among `ends`.
    """

    program: Program
    starts: Sequence[int]
    ends: Sequence[int]
    clbits: Sequence[int]
    finals: Sequence[int]

    @cached_property
    def late_measurements(self) -> dict[int, int]:
        """The final measurements that must really be made: wires by clbit."""
        return {
            clbit: wire
            for clbit, wire in self.program.final_measurements.items()
            if clbit in self.clbits or wire in self.ends
        }

    @cached_property
    def final_wires(self) -> list[int]:
        return [self.program.final_measurements[clbit] for clbit in self.finals]

    @cached_property
    def steps(self) -> list[Step]:
        circuit = self.program.body.copy()
        for clbit, wire in self.late_measurements.items():
            circuit.measure(wire, clbit)
        return steps_of(circuit)

    @cached_property
    def num_wires(self) -> int:
        return len(touched_wires(self.steps).union(self.starts, self.ends, self.final_wires))

    def branches(self, inputs: np.ndarray) -> list[Branch]:
        """Run each column of `inputs`. Wires with negative numbers hold the column's."""
        copies = _copies(inputs)
        return run(self.steps, Dense.from_vector(inputs, [*copies, *self.starts]), self.clbits)

    def refuse_too_large(self, num_copies: int) -> None:
        """Raise `Unfit` unless it can run 2^`num_copies` inputs at once."""
        refuse_too_large(self.steps, self.num_wires + num_copies, "its matrix" if num_copies else "its state")

    def action(self, inputs: np.ndarray) -> Action:
        """Return what it does to each column of `inputs`."""
        groups = defaultdict(list)
        for state, memory, _ in self.branches(inputs):
            bits = sum((memory.clbits >> clbit & 1) << place for place, clbit in enumerate(self.clbits))
            groups[bits].append(state)
        wires = [*_copies(inputs), *self.ends, *self.final_wires]
        shape = (2 ** len(self.finals), 2 ** len(self.ends), inputs.shape[1], -1)
        return {bits: table_of(states, wires).reshape(shape) for bits, states in groups.items()}


def _copies(inputs: np.ndarray) -> list[int]:
    return [-1 - index for index in range(int(inputs.shape[1]).bit_length() - 1)]


def read_operators(given: Any) -> Operators:
    """Return a channel or an isometry as Kraus operators."""
    if hasattr(given, "to_quantumchannel"):  # Aer's QuantumError.
        given = given.to_quantumchannel()
    if isinstance(given, QuantumChannel):
        typed = _kraus(given)
    elif hasattr(given, "to_operator") and hasattr(given, "probabilities"):
        raise UsageError(
            f"Equivalent got the state {shown(given)}. Expect a state as it is, with no wrapper."
        )
    else:
        typed = read_matrix(given, "Equivalent", _FORMS)[:, :, None]
    rows, columns, _ = typed.shape
    if not columns or rows < 2 or rows & (rows - 1) or columns & (columns - 1):
        raise UsageError(
            f"The reference takes {columns} dimensions to {rows}. Give one on qubits, where both are"
            " powers of 2."
        )
    if not isinstance(given, QuantumChannel):
        if columns > rows:
            raise UsageError(
                f"The matrix has the shape {rows} by {columns}, and an isometry has no more columns than"
                " rows. Give its transpose, with a column for each input."
            )
        return Operators(nearest_isometry(typed[:, :, 0], "Equivalent")[:, :, None], typed, is_channel=False)
    stacked = typed.transpose(0, 2, 1).reshape(-1, columns)
    kept = np.linalg.eigvalsh(stacked.conj().T @ stacked)
    if np.abs(kept - 1).max() > 0.02:
        raise UsageError(
            f"The channel does not preserve the trace: it scales it by {kept[0]:.4g} to {kept[-1]:.4g}."
            " Give all its Kraus operators, and a Choi matrix as Qiskit scales it. For one outcome, use"
            " BlockEncoding."
        )
    kraus = nearest_isometry(stacked, "Equivalent").reshape(rows, -1, columns).transpose(0, 2, 1)
    return Operators(kraus, typed, is_channel=True)


def _kraus(channel: Any) -> np.ndarray:
    """Qiskit's own conversion drops operators below 1e-8, which `atol` can see."""
    columns, rows = channel.dim
    is_plain = isinstance(channel, (Kraus, Stinespring)) and not isinstance(channel.data, tuple)
    if not is_plain and rows * columns > 4**MAX_CHANNEL_QUBITS:
        raise LimitError(
            f"The channel has over {MAX_CHANNEL_QUBITS} qubits. Give it as Kraus operators, or as a circuit."
        )
    try:
        array = np.stack(Kraus(channel).data, axis=2) if is_plain else Choi(channel).data
    except (QiskitError, TypeError, ValueError):
        raise UsageError(
            f"Equivalent got {shown(channel)}, which Qiskit cannot convert. Give {_FORMS}."
        ) from None
    if not np.isfinite(array).all():
        raise UsageError("The channel holds NaN or infinity. Give finite entries.")
    if is_plain:
        return array.astype(complex)
    values = np.linalg.eigvalsh(array)
    if np.abs(array - array.conj().T).max() > 0.01 or values[values < 0].sum() < -0.01:
        raise UsageError(
            "The channel is not completely positive, so no circuit can be it. Check its entries."
        )
    return factor_of(array).reshape(columns, rows, -1).transpose(1, 0, 2)
