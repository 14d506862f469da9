"""What goes to a device, and what comes back."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit

from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.wiring import busy_wires, on_wires
from pytest_qomino._devices.forecast import Forecast

Basis = tuple[float, float, float]
"""A measurement basis, as the angles of the U gate that comes just before the measurement."""

Z_BASIS: Basis = (0.0, 0.0, 0.0)

Counts = Counter[int]
"""Shots by outcome. Bit i is the i-th measured wire; the circuit's own clbits follow, if they are kept."""

PARTS = {"qomino_circuit": "circuit", "qomino_inverse": "inverse"}
"""The labels of the barriers in an experiment, and the part that each begins. Before both is the input."""


def basis_towards(polar: float, azimuth: float) -> Basis:
    """Return the basis after which 0 means the direction with these angles on the Bloch sphere."""
    return (-polar, 0.0, -azimuth)


def flipped(basis: Basis) -> Basis:
    """Return the basis that measures along the same axis with 0 and 1 exchanged."""
    return (math.pi + basis[0], 0.0, basis[2])


AXES = {"X": basis_towards(math.pi / 2, 0.0), "Y": basis_towards(math.pi / 2, math.pi / 2), "Z": Z_BASIS}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A circuit, before compilation, and the wires to measure at its end.

    `wires` holds the program's wire for each of the circuit's. If the program has a layout, those are the
    device's qubits, and `laid_out` is the program at its full width. With `ends_with_program`, no gate of
    ours follows the `program`, so its own final measurements can serve.
    """

    circuit: QuantumCircuit
    measured: tuple[int, ...]
    keeps_clbits: bool = False
    program: Program | None = None
    ends_with_program: bool = False
    wires: tuple[int, ...] = ()

    @property
    def laid_out(self) -> QuantumCircuit | None:
        return self.program.body if self.program is not None and self.program.is_transpiled else None

    @property
    def observed(self) -> tuple[int, ...]:
        """The wires whose bits bear on the verdict."""
        return self.measured

    @classmethod
    def around(
        cls,
        program: Program,
        before: QuantumCircuit | None,
        after: QuantumCircuit | None,
        measured: Sequence[int],
        *,
        keeps_clbits: bool = False,
    ) -> "Experiment":
        """Return `before` on the program's inputs, the program, and `after` on the `measured` wires.

        Barriers stop the transpiler from cancelling the program against its neighbours.
        """
        circuit = program.body.copy_empty_like()
        if before is not None:
            circuit.compose(before, program.inputs, inplace=True)
        circuit.barrier(label="qomino_circuit")
        for instruction in program.until_measured:
            append(circuit, instruction)
        circuit.barrier(label="qomino_inverse")
        if after is not None:
            circuit.compose(after, measured, inplace=True)
        wires = sorted(busy_wires(circuit).union(measured)) or [0]
        return cls(
            circuit=circuit if len(wires) == circuit.num_qubits else on_wires(circuit, wires),
            measured=tuple(wires.index(wire) for wire in measured),
            keeps_clbits=keeps_clbits,
            program=program,
            ends_with_program=after is None or not after.data,
            wires=tuple(wires),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Compiled:
    """An experiment in a device's own gates and qubits, short of its final measurements.

    `forecast` is None if the device states no errors. A `note` is for the verdict. `cache` lets a sampler
    keep its own form of the circuit. If the forecast is that of a light cone, `cone` has the whole circuit
    and the indices of the cone's instructions in it. If `circuit` is cut down to that cone, the share of any
    outcomes may differ from the whole circuit's by `unsure`. `own_measurements` has the program's final
    measurement of each qubit, where those serve as the readout. They may be IBM's `measure_2`.
    """

    circuit: QuantumCircuit
    measured: tuple[int, ...]
    keeps_clbits: bool
    num_two_qubit_gates: int
    forecast: Forecast | None
    experiment: Experiment | None = None
    cone: tuple[QuantumCircuit, frozenset[int]] | None = None
    note: str = ""
    is_as_given: bool = False
    own_measurements: Mapping[int, CircuitInstruction] = field(default_factory=dict)
    unsure: float = 0.0
    cache: dict[str, Any] = field(default_factory=dict)

    @property
    def num_kept_clbits(self) -> int:
        """How many of the circuit's own clbits are part of an outcome."""
        return self.circuit.num_clbits if self.keeps_clbits else 0


class Request(NamedTuple):
    """Shots of a compiled circuit, with one basis for each measured wire.

    An Estimator takes an `observable` on the device's qubits in place of the bases.
    """

    compiled: Compiled
    bases: tuple[Basis, ...]
    shots: int
    observable: Any = None


def add_readout(circuit: QuantumCircuit, wires: Sequence[int]) -> None:
    """Measure `wires` into new clbits, after all that the circuit has."""
    if wires:
        circuit.measure(list(wires), add_readout_register(circuit, len(wires)))


def add_readout_register(circuit: QuantumCircuit, size: int) -> list[Clbit]:
    """Add clbits for our own measurements, and return them."""
    if not size:
        return []
    names = {register.name for register in circuit.cregs}
    name = next(f"qomino{number}" for number in itertools.count() if f"qomino{number}" not in names)
    circuit.add_register(register := ClassicalRegister(size, name))
    return list(register)


def counts_of(bits: np.ndarray) -> Counts:
    """Count the rows of a table of bits, whose first column is the lowest."""
    return Counter(numbers_of(bits))


def numbers_of(bits: np.ndarray) -> list[int]:
    """Return the outcome in each row of such a table."""
    if bits.shape[1] < 63:
        return (bits @ (1 << np.arange(bits.shape[1]))).tolist()
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits, axis=1, bitorder="little")]


def rows_of(outcomes: Sequence[int], width: int) -> np.ndarray:
    """Return the table that has one row of `width` bits for each outcome."""
    size = max(8, width // 8 + 1)
    if width < 64:
        packed = np.array(outcomes, "<u8").view(np.uint8)
    else:
        packed = np.frombuffer(b"".join([one.to_bytes(size, "little") for one in outcomes]), np.uint8)
    return np.unpackbits(packed.reshape(-1, size), axis=1, count=width, bitorder="little").view(bool)


def table_of(counts: Counts, width: int) -> np.ndarray:
    """Return a table that has these counts, with equal rows next to each other."""
    return np.repeat(rows_of(list(counts), width), list(counts.values()), axis=0)
