"""Questions about what a circuit does to every input, in qubits and in clbits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.bits import gathered
from pytest_qomino._exact.comparison import Action
from pytest_qomino._exact.dense import Dense, column_wires, gate_cost, refuse_too_large
from pytest_qomino._exact.entries import table_of
from pytest_qomino._exact.mixture import Branch, run
from pytest_qomino._exact.steps import (
    Event,
    Step,
    as_one_sequence,
    count_branches,
    count_gates,
    only_gates,
    steps_of_program,
    touched_wires,
)
from pytest_qomino._questions.agreement import (
    Agreement,
    Comparing,
    OnlyRotationsAreMissing,
    Tolerance,
    Written,
)
from pytest_qomino._questions.contract import Question
from pytest_qomino._states.state import State


@dataclass(frozen=True, eq=False)
class Process:
    """A circuit, and what of it is looked at.

    Attributes:
        starts: The wires that take the input, the lowest bit first. All others start in 0.
        ends: The wires whose state is the output. All others are discarded.
        ancillas: The wires on which its other qubits start, in 0. Spare wires for routing are none of them.
        clbits: The clbits that `steps` may write, and that belong to the output.
        finals: More clbits of the output, each with the wire that it reads after `steps`. That is no end.
        program: The one whose body `steps` begin with; None if they are rewritten, or made for the purpose.
    """

    steps: Sequence[Step]
    starts: Sequence[int]
    ends: Sequence[int]
    _: KW_ONLY
    ancillas: Sequence[int] = ()
    clbits: Sequence[int] = ()
    finals: Mapping[int, int] = field(default_factory=dict)
    program: Program | None = None

    @classmethod
    def of(
        cls,
        program: Program,
        starts: Sequence[int],
        ends: Sequence[int],
        clbits: Sequence[int],
        finals: Sequence[int],
    ) -> "Process":
        """Return the process of a program, with those of its final measurements that count."""
        steps = steps_of_program(program)
        for clbit, wire in late_measurements(program, ends, clbits).items():
            steps.append(Event(STANDARD["measure"], (wire,), (clbit,), {}))
        final_wires = {clbit: program.final_measurements[clbit] for clbit in finals}
        return cls(steps, starts, ends, clbits=clbits, finals=final_wires, program=program)

    @cached_property
    def wires(self) -> set[int]:
        return touched_wires(self.steps).union(self.starts, self.ends, self.finals.values())

    @cached_property
    def num_gates(self) -> int:
        return count_gates(self.steps)

    @property
    def output_wires(self) -> list[int]:
        """The `ends`, and then the wires of the `finals`."""
        return [*self.ends, *self.finals.values()]

    @cached_property
    def is_isometry(self) -> bool:
        """Whether it is gates alone, and discards no wire that they or the input reach."""
        return not self.clbits and as_one_sequence(self.steps) is not None and self.wires == set(self.ends)

    def cost(self, num_column_wires: int) -> float:
        """Return what `action` costs on 2^`num_column_wires` inputs, or raise `Unfit` if it is too large."""
        width = len(self.wires) + num_column_wires
        refuse_too_large(self.num_gates, width)
        return (5 + self.num_gates) * count_branches(self.steps) * gate_cost(width)

    def branches(self, inputs: np.ndarray) -> list[Branch]:
        """Run each column of `inputs`."""
        return run(self.steps, Dense.from_columns(inputs, self.starts), self.clbits)

    def action(self, inputs: np.ndarray) -> Action:
        """Return what it does to each column of `inputs`."""
        return self.action_in(self.branches(inputs), inputs)

    def action_in(self, branches: list[Branch], inputs: np.ndarray) -> Action:
        """Read that off the branches."""
        groups = defaultdict(list)
        for state, memory, _ in branches:
            groups[gathered(memory.clbits, self.clbits)].append(state)
        wires = [*column_wires(inputs), *self.output_wires]
        shape = (2 ** len(self.finals), 2 ** len(self.ends), inputs.shape[1], -1)
        return {bits: table_of(states, wires).reshape(shape) for bits, states in groups.items()}


@dataclass(frozen=True, eq=False)
class Channel:
    """A process that is given as Kraus operators, in an array over outputs, inputs and operators.

    Its output is the qubits `ends`, the lowest bit first. Its other output qubits are discarded.
    """

    kraus: np.ndarray
    ends: Sequence[int]

    def cost(self, num_column_wires: int) -> float:
        """As `Process.cost`."""
        return 100 + 0.001 * self.kraus.size * 2**num_column_wires

    def action(self, inputs: np.ndarray) -> Action:
        """Return what it does to each column of `inputs`."""
        width, num_columns = len(self.kraus).bit_length() - 1, inputs.shape[1]
        images = (inputs.T @ self.kraus).reshape(*[2] * width, -1)
        kept = [width - 1 - qubit for qubit in reversed(self.ends)]
        discarded = [axis for axis in range(width) if axis not in kept]
        array = images.transpose(*kept, *discarded, width)
        array = array.reshape(2 ** len(kept), 2 ** len(discarded), num_columns, -1)
        return {0: array.transpose(0, 2, 1, 3).reshape(1, len(array), num_columns, -1)}


@dataclass(frozen=True, eq=False)
class SameProcess(Comparing):
    """Do the two give the same output on every input, entangled with other qubits or not?

    Their starts, ancillas, ends, clbits and finals pair off in order.

    Attributes:
        initial: The only input that counts, if there is just one.
        wants_proof: True if a proof is worth any cost, and False if it is worth none, as for a hint.
        written: `expected` as the user wrote it, if that is a circuit.
    """

    actual: Process
    expected: Process | Channel
    tolerance: Tolerance
    initial: State | None = None
    wants_proof: bool | None = None
    written: Written | None = None

    @property
    def num_inputs(self) -> int:
        """The qubits whose state is free."""
        return len(self.actual.starts) if self.initial is None else 0

    @cached_property
    def undone(self) -> Process | None:
        """`actual`, and then the inverse of an `expected` isometry. None for anything else.

        If the two agree, the input comes back on the first of its ends, and the others are 0.
        """
        actual, expected = self.actual, self.expected
        if not isinstance(expected, Process) or not expected.is_isometry:
            return None
        gates = only_gates(expected.steps)
        wire_of = dict(zip(expected.ends, actual.ends, strict=True))
        inputs = [wire_of[wire] for wire in expected.starts]
        zeros = sorted(set(actual.ends).difference(inputs))
        return Process([*actual.steps, gates.moved(wire_of).inverse()], actual.starts, [*inputs, *zeros])

    def appeal(self, value: Agreement) -> OnlyRotationsAreMissing | None:
        """What holds on every input holds on `initial` too."""
        appeal = super().appeal(value)
        if appeal is None or self.initial is None:
            return appeal
        return OnlyRotationsAreMissing(replace(self, initial=None))

    @property
    def tries_every_proof(self) -> bool:
        return self.wants_proof is True

    @property
    def proof_allowance(self) -> float:
        return 0.0 if self.wants_proof is False else super().proof_allowance

    @property
    def refusal(self) -> str:
        size = f"{self.actual.num_gates:,} gates on {len(self.actual.wires)} qubits"
        return f"This circuit, {size}, is too large to compare exactly"


@dataclass(frozen=True, eq=False)
class Outputs(Question[list[Branch]]):
    """What does `process` make of each basis state, as statevectors? With `initial`, of that alone.

    The `column_wires` of `inputs_of` hold the number of the input. So the states' rows for those wires and
    then the ends are the matrix, flattened row by row.
    """

    process: Process
    initial: State | None = None

    @property
    def refusal(self) -> str:
        width = len(self.process.wires) + len(self.process.starts)
        return f"This matrix, a statevector of {width} qubits, is too large to work out"


def late_measurements(program: Program, ends: Sequence[int], clbits: Sequence[int]) -> dict[int, int]:
    """Return the final measurements that must really be made, and not just read off: wires by clbit."""
    return {
        clbit: wire for clbit, wire in program.final_measurements.items() if clbit in clbits or wire in ends
    }


def inputs_of(process: Process, initial: State | None) -> np.ndarray:
    """Return the inputs as columns: every basis state, or `initial` alone."""
    if initial is None:
        return np.eye(2 ** len(process.starts), dtype=complex)
    return initial.as_vector()[:, None]
