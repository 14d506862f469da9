"""What the kinds have in common that hold a circuit of gates to sums of Pauli strings, on every input."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from qiskit.quantum_info import SparsePauliOp

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.case import refuse_two_roles
from pytest_qomino._circuits.blocks import is_lowered_gate
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._core.errors import LimitError, Unfit, UsageError
from pytest_qomino._core.message import first_few, plural
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.gate_words import line_and_node_text, node_text
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._exact.steps import GateSequence, only_gates
from pytest_qomino._hamiltonians.mending import mending_slips
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, moved, sum_of, wires_of

_MAX_LABEL_QUBITS = 12
_MAX_NAMED_GATES = 3


class PauliSumAssertion(Assertion):
    """The sums act on the described qubits. Clean ancillas start and end in 0, and all others take any input.

    Attributes:
        qubits: The program's qubit at each place: those that take an input, and then the ancillas.
        acted_on: The qubits that the user's operators are about.
        sums: The operators on places, without their identity terms.
    """

    kind_name: str
    advice_on_events: str

    def read_operators(self, operators: Sequence[SparsePauliOp], noun: str, clean_ancillas: object) -> None:
        """Take the operators, all of one width. A message calls one of them `noun`."""
        program = self.case.program
        self._given_sums, self._width = [sum_of(one) for one in operators], operators[0].num_qubits
        if not all(self._given_sums):
            raise UsageError(
                f"{self.kind_name} got {noun} that is a multiple of the identity, which says nothing of a"
                " circuit's gates. Add a Pauli term."
            )
        self.ancillas = program.qubits(clean_ancillas, "clean_ancillas")
        refuse_two_roles(self.case.qubits, self.ancillas, "clean_ancillas")
        self.qubits = [qubit for qubit in range(program.num_qubits) if qubit not in self.ancillas]
        self.qubits += self.ancillas

    def place(self) -> None:
        self._refuse_events()
        self.__dict__.pop("outline", None)  # A copy holds that of another program.
        case, program = self.case, self.case.program
        described = replace(case.described, left_out=self.ancillas)
        wires = described.observed_wires(self._width, lambda on: [moved(one, on) for one in self._given_sums])
        if self._width > program.num_qubits:
            qubit_of = self._qubits_of_laid_out_wires()
            self.acted_on, ends = list(range(program.num_qubits)), list(program.outputs)
        else:
            self.acted_on = list(case.qubits or sorted(program.qubits_ending_on(wires)))
            qubit_of = dict(enumerate(self.acted_on))
            ends = case.described.ends([qubit for qubit in self.qubits if qubit not in self.acted_on])
        place_of = {qubit: place for place, qubit in enumerate(self.qubits)}
        places = {index: place_of[qubit] for index, qubit in qubit_of.items()}
        self.sums: list[PauliSum] = [moved(one, places) for one in self._given_sums]
        starts = [program.inputs[qubit] for qubit in self.qubits]
        num_inputs = len(self.qubits) - len(self.ancillas)
        zeros = sorted(set(range(program.frame.num_qubits)).difference(starts[:num_inputs]))
        self.placement = Placement(starts, [ends[qubit] for qubit in self.qubits], num_inputs, zeros)

    @property
    def gates(self) -> GateSequence:
        return only_gates(self.case.steps)

    @property
    def is_routed(self) -> bool:
        """Whether swaps take qubits to other wires, so that no part can be judged by itself."""
        return self.case.program.inputs != self.case.program.outputs

    def refusal(self, message: str) -> UsageError:
        """Return the error of a check that is too large. Only with a device may counts take it over."""
        return UsageError(message) if self.case.device is None else LimitError(message)

    @functools.cached_property
    def outline(self) -> Outline:
        return Outline(self.case.program.source)

    def gates_text(self, paths: Iterable[Sequence[int]]) -> str:
        """Return the first few of these instructions in words, with their lines where those are known."""
        nodes = list(dict.fromkeys(map(self.outline.at, paths)))
        return first_few(nodes, _MAX_NAMED_GATES, line_and_node_text, separator="; ")

    def mending(
        self, program: Program, paths: Sequence[tuple[int, ...]], observable: PauliSum, threshold: float
    ) -> Iterator[Blame]:
        """Blame each line in which one change keeps the observable whole. It breaks at these `paths`."""
        own = [one.path for one in program.block.instructions]
        line_of = functools.cache(lambda index: self.outline.at(own[index]).place)
        with contextlib.suppress(Unfit):
            for first in map(own.index, sorted(paths)[:1]):
                for index, change in mending_slips(program, first, line_of, observable, threshold):
                    words = f"One change to this line would mend the first blocks that fail: {change.words}."
                    yield Blame(own[index], words, 0.1)

    def string_text(self, pauli: Pauli) -> str:
        """Return "X0*Z2 (ZIX)" for a string on the starting wires. Wide circuits get no label."""
        program = self.case.program
        qubit_of = {wire: qubit for qubit, wire in enumerate(program.inputs)}
        letters = {qubit_of.get(wire, wire): letter for wire, letter in letters_of(pauli).items()}
        text = "*".join(f"{letter}{qubit}" for qubit, letter in sorted(letters.items()))
        if len(self.acted_on) > _MAX_LABEL_QUBITS or not set(letters) <= set(self.acted_on):
            return text
        return f"{text} ({''.join(letters.get(qubit, 'I') for qubit in reversed(self.acted_on))})"

    def _qubits_of_laid_out_wires(self) -> dict[int, int]:
        """The operators have been through `apply_layout()`, which puts them where the qubits end."""
        qubit_of = {wire: qubit for qubit, wire in enumerate(self.case.program.outputs)}
        for wire in wires_of(pauli for one in self._given_sums for pauli in one):
            if wire not in qubit_of:
                raise UsageError(
                    f"{self.kind_name} got an operator on the device's qubit {wire}, where none of the"
                    f" circuit's {plural(len(qubit_of), 'qubit')} ends. Give it as it was before the layout."
                )
        return qubit_of

    def _refuse_events(self) -> None:
        if (path := _first_event(self.case.program)) is not None:
            raise UsageError(
                f"{self.kind_name} takes a circuit of gates, with measurements at its end alone. This one has"
                f" {node_text(Outline(self.case.program.source).at(path))}. {self.advice_on_events}"
            )


def _first_event(program: Program) -> tuple[int, ...] | None:
    """Return the path of the first instruction that is neither a gate nor a final measurement."""
    for index, (instruction, path, *_) in enumerate(program.block.instructions):
        is_gate = is_lowered_gate(instruction) or instruction.name in IDLING
        if not is_gate and index not in program.final_instructions:
            return path
    return None
