"""A circuit against a unitary, which is given as gates or as a matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._assertions.case import refuse_two_roles
from pytest_qomino._assertions.processes import ProcessAssertion
from pytest_qomino._assertions.tolerance import phased_table, within_atol
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.sources import is_circuit, is_gate, read_reference
from pytest_qomino._circuits.wiring import busy_wires, gates_only, is_gates, on_wires
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.branches import telling_clbits
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.target_outputs import TargetOutputs, target_of_unitary
from pytest_qomino._equivalence.routing import unrouted
from pytest_qomino._exact.dense import Dense, column_wires
from pytest_qomino._exact.entries import least_fidelity
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.steps import Gate, GateSequence, only_gates, steps_of, steps_of_program
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Tolerance, Witness, Written
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, SameProcess, inputs_of
from pytest_qomino._states.described import Described
from pytest_qomino._states.matrices import checked_isometry, read_matrix
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Party, Placed, State

_ROLE = "The Unitary"
_MAX_QUBITS_FOR_HINTS = 10


class _Operator(NamedTuple):
    """The operator as gates. They come from the matrix `typed`, or from a `program` on its own qubits."""

    gates: GateSequence
    num_qubits: int
    typed: np.ndarray | None = None
    program: Program | None = None

    @property
    def is_measured(self) -> bool:
        return self.program is not None and bool(self.program.final_measurements)


class GatesAssertion(ProcessAssertion):
    """The operator acts on some qubits. Clean ancillas start and end in 0, and the rest are left alone."""

    def read(self, expected: Any) -> None:
        self.read_operator(expected, ancillas=())

    def read_operator(self, given: object, ancillas: Sequence[int]) -> None:
        """Read a matrix, a gate or a circuit, which may be a `Program` already."""
        case, program = self.case, self.case.program
        self._ancillas = ancillas
        self.inputs = [qubit for qubit in range(program.num_qubits) if qubit not in ancillas]
        self._acted_on = case.qubits or self.inputs
        if case.clbits is not None:
            self._acted_on = sorted(program.qubits_ending_on(case.described.measured_wires))
        refuse_two_roles(self._acted_on, ancillas, "clean_ancillas")
        self._given = given.source if isinstance(given, Program) else given
        self._operator = _operator(given, case.binding)
        if (width := self._operator.num_qubits) != len(self._acted_on):
            raise UsageError(
                f"The Unitary acts on {plural(width, 'qubit')}, but is compared on {len(self._acted_on)}."
                " Name the circuit's ancillas in clean_ancillas=, or the qubits that the operator acts on in"
                " qubits=."
            )
        self._gates = self._operator.gates

    def place(self) -> None:
        described = self.case.described
        if self._operator.is_measured:  # Its measurements may stand for swaps, and so may the circuit's.
            described = replace(described, qubits=None)
        others = [qubit for qubit in range(self.case.program.num_qubits) if qubit not in self._acted_on]
        self._ends = described.ends(others)

    def question(self) -> SameProcess:
        program, is_matrix = self.case.program, self._operator.typed is not None
        actual = Process(
            self.case.steps,
            [program.inputs[qubit] for qubit in self.inputs],
            self._ends,
            ancillas=[program.inputs[qubit] for qubit in self._ancillas],
            program=program,
        )
        return SameProcess(
            actual,
            self._process(self._gates, self._acted_on),
            Tolerance.of(self.settings, against_gates=not is_matrix),
            wants_proof=True if self.settings.exact is True else None,
            written=None if is_matrix else Written(self._given, self.case.binding, self._gates_of),
        )

    def against_gates(self) -> SameProcess:
        return self.question()

    def target_outputs(self) -> TargetOutputs | None:
        return target_of_unitary(self._gates.moved(self._acted_on), self.inputs, self._ends)

    def reason_to_pass(self) -> str:
        return f"the circuit equals {self.noun} on all inputs of {plural(len(self._ends), 'qubit')}"

    def by_entries(self, branches: list[Branch]) -> Result:
        gates, size = self._gates, 2 ** len(self.inputs)
        if self._operator.typed is not None:
            gates = GateSequence([Gate(self._operator.typed, tuple(range(len(self._acted_on))))])
        typed = self._process(gates, self._acted_on)
        inputs = inputs_of(typed, None)
        expected = typed.action(inputs)[0].ravel()
        table = phased_table(
            [one.state for one in branches], [*column_wires(inputs), *self._ends], self.settings
        )

        def name(place: int) -> str:
            row, column = divmod(place, size)
            ket = self.padded(bitstring(column, len(self.inputs)))
            return f"the entry <{bitstring(row, len(self._ends))}|U|{ket}>"

        result = within_atol(table, expected, self.settings, name)
        if result.passed:
            return replace(result, fidelity=least_fidelity(table, expected, size))
        try:
            coarse = self.worded(ask(self.question()).value)
        except LimitError:
            return result
        return replace(
            result, fidelity=coarse.fidelity, explain=lambda: [*result.explain(), *coarse.explain()]
        )

    def hints(self, witness: Witness) -> Iterator[Clue]:
        if witness.terms:
            yield from self._about_ancillas_and_results(witness)
        if len(self._ends) > _MAX_QUBITS_FOR_HINTS:
            return
        gates, acted_on = self._gates, self._acted_on
        conjugate = GateSequence([gate._replace(matrix=gate.matrix.conj()) for gate in gates.gates])
        if self._equals(gates, acted_on[::-1]):
            yield Clue("reversed", what="the circuit is right")
        elif self._equals(gates.inverse(), acted_on):
            yield Clue("inverse")
        elif self._equals(conjugate, acted_on):
            yield Clue("conjugate", what="the circuit is", expected="the unitary")

    def noisy(self, runner: Runner) -> Result:
        return self.by_mirrors(runner, self._image, range(self.case.program.num_qubits))

    def _process(self, gates: GateSequence, acted_on: Sequence[int]) -> Process:
        return Process([gates.moved(acted_on)], self.inputs, range(len(self._ends)), ancillas=self._ancillas)

    def _gates_of(self, circuit: QuantumCircuit) -> GateSequence:
        return _operator(circuit, self.case.binding).gates.moved(self._acted_on)

    def _equals(self, gates: GateSequence, acted_on: Sequence[int]) -> bool:
        actual, tolerance = self.question().actual, Tolerance(self.settings.max_infidelity)
        try:
            return ask(
                SameProcess(actual, self._process(gates, acted_on), tolerance, wants_proof=False)
            ).value.holds
        except LimitError:
            return False

    def _image(self, label: str) -> Placed:
        """Return what the operator makes of an input."""
        reference, label = self._operator.program, self.padded(label)
        operator = None if reference is None else _on_its_own_qubits(reference)
        if operator is None or ("unitary" in operator.count_ops() and len(operator.data) == 1):
            parties, state = state_of_label(label).parties, Dense()
            for place, qubit in enumerate(self._acted_on):
                state.prepare(parties[qubit].as_vector(), (place,))
            state.run(self._gates)
            image = Party(tuple(self._acted_on), state.rows(range(len(self._acted_on)))[:, 0])
            others = [party for party in parties if party.places[0] not in self._acted_on]
            return Placed(State(len(label), (image, *others)), self._ends)
        circuit = QuantumCircuit(len(label))
        for qubit, letter in enumerate(reversed(label)):
            if letter == "1":
                circuit.x(qubit)
            elif letter == "+":
                circuit.h(qubit)
        whole = circuit.compose(operator, self._acted_on, inplace=False)
        return Placed(State.from_circuit(whole), self._ends)

    def _about_ancillas_and_results(self, witness: Witness) -> Iterator[Clue]:
        case, width = self.case, len(self._ends)
        if not (self._ancillas or telling_clbits(case.program)):
            return
        terms = [state_of_label(self.padded(label)) for label in witness.terms]
        even = state_of_label(self.padded("+" * len(self.inputs)))
        ends = [self._ends[qubit] for qubit in self._ancillas]
        yield from case.dirty_ancillas(ends, terms[0]) or case.dirty_ancillas(ends, even)
        if width <= NARROW_WIRES and telling_clbits(case.program):
            vector = np.array(list(witness.terms.values())) @ [term.as_vector() for term in terms]
            initial = State.from_vector(vector / np.linalg.norm(vector))
            image = Dense.from_vector(initial.as_vector(), range(width))
            image.run(self._gates.moved(self._acted_on))
            expected = State.from_vector(image.rows(range(width))[:, 0])
            yield from case.wrong_results(Placed(expected, self._ends), initial)


def _operator(given: object, binding: Binding) -> _Operator:
    if is_circuit(given) or is_gate(given) or isinstance(given, str):
        given = read_reference(given, binding, _ROLE)
    if isinstance(given, Program):
        is_in_place = not given.is_transpiled and not given.final_measurements and is_gates(given)
        steps = steps_of_program(given) if is_in_place else steps_of(_on_its_own_qubits(given))
        gates = only_gates(steps)
        return _Operator(gates, given.num_qubits, program=given)
    matrix = read_matrix(given, "Unitary", "a matrix, an Operator, a gate or a circuit")
    size = len(matrix)
    if matrix.shape != (size, size) or size.bit_count() != 1:
        raise UsageError(
            f"The Unitary has the shape {matrix.shape}. Give a square matrix of size 2^n; for an isometry,"
            " use Equivalent."
        )
    num_qubits = size.bit_length() - 1
    gate = Gate(checked_isometry(matrix, "Unitary"), tuple(range(num_qubits)))
    return _Operator(GateSequence([gate]), num_qubits, typed=matrix)


def _on_its_own_qubits(program: Program) -> QuantumCircuit:
    """Return the gates of `program` without its layout, and with crossed measurements as swaps."""
    gates = gates_only(program.body)
    if gates is None or "reset" in program.body.count_ops():
        raise UsageError(f"{_ROLE} is a circuit that measures, resets or has control flow. Give gates alone.")
    ends = program.inputs
    if busy_wires(gates) <= set(ends) == set(program.outputs):
        gates = on_wires(gates, ends)
    elif (plain := unrouted(gates, program)) is not None:
        gates, ends = plain, program.outputs
    else:
        raise UsageError(
            f"{_ROLE} is a transpiled circuit that computes on other qubits than its own. Give it"
            " untranspiled."
        )
    sources = [ends.index(wire) for wire in Described(program, role=_ROLE).ends()]
    for qubit in range(len(sources)):
        if (source := sources[qubit]) != qubit:
            gates.swap(qubit, source)
            sources[sources.index(qubit)] = source
            sources[qubit] = qubit
    return gates
