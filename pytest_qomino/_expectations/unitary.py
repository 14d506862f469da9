"""`Unitary`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._circuits.wiring import busy_wires, gates_only, on_wires
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.aim import Aim, aim_at_unitary
from pytest_qomino._diagnosis.branches import telling_clbits
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.problem import Side
from pytest_qomino._equivalence.routing import unrouted
from pytest_qomino._exact.actions import on_every_input
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.entries import least_fidelity
from pytest_qomino._exact.equivalence import Comparison, Input
from pytest_qomino._exact.mixture import SMALL_WIRES
from pytest_qomino._exact.steps import Gate, GateSequence, as_one_sequence, steps_of
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._expectations.matrices import nearest_isometry, read_matrix
from pytest_qomino._expectations.state import wrong_global_phase
from pytest_qomino._expectations.tolerance import needing_entries, phased_table, within_atol
from pytest_qomino._expectations.wide import allowed_angle, decide, other_forms
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._states.described import Described
from pytest_qomino._states.reading import read_state
from pytest_qomino._states.state import Party, Placed, State


@dataclass(frozen=True, eq=False)
class Unitary:
    """The circuit does what `operator` does on every input, superpositions included.

    Attributes:
        operator: A matrix, an `Operator`, a gate, or a circuit (OpenQASM too). It acts on the check's
            `qubits`, by default all but the clean ancillas; any other qubit must be left as it was.
        clean_ancillas: Qubits that start in 0, and must end there.
    """

    operator: Any
    clean_ancillas: Any = ()


class UnitaryAssertion(Assertion, kind=Unitary):
    """On the worst input, the fidelity with the operator's output is at least `min_fidelity`."""

    def read(self, expected: Unitary) -> None:
        self._refuse_initial(expected)
        case, program = self.case, self.case.program
        self._ancillas = program.qubits(expected.clean_ancillas, "clean_ancillas")
        self._free = [qubit for qubit in range(program.num_qubits) if qubit not in self._ancillas]
        self._acted_on = case.qubits or self._free
        if case.clbits is not None:
            self._acted_on = sorted(program.qubits_ending_on(case.described.measured_wires))
        if both := sorted(set(self._ancillas) & set(self._acted_on)):
            raise UsageError(
                f"qubit {both[0]} is in both qubits= and clean_ancillas. Name it in one of them."
            )
        self._operator = expected.operator
        self._reference, is_measured, self._typed = _reference(expected.operator, case.binding)
        if self._reference.num_qubits != len(self._acted_on):
            raise UsageError(
                f"The Unitary acts on {plural(self._reference.num_qubits, 'qubit')}, but is compared on"
                f" {len(self._acted_on)}. Name the circuit's ancillas in clean_ancillas=, or the qubits that"
                " the operator acts on in qubits=."
            )
        # Final measurements may stand for swaps. But qubits= names qubits, whatever their wiring.
        self._heeds_wiring = case.qubits is None or is_measured
        sequence = as_one_sequence(steps_of(self._reference))
        assert sequence is not None
        self._gates = sequence

    def place(self) -> None:
        described = self.case.described
        if self._heeds_wiring:
            described = replace(described, qubits=None)
        others = [qubit for qubit in range(self.case.program.num_qubits) if qubit not in self._acted_on]
        self._ends = described.ends(others)

    def exact(self) -> Result:
        if self.settings.atol is not None:
            return self._by_entries()
        return decide(
            self.case,
            self._simulated,
            self.cancellation,
            equal=self._equal(),
            different="the circuit and the unitary differ on some input.",
            is_given_as_gates=self._typed is None,
        )

    def cancellation(self) -> Cancellation:
        case, qubits = self.case, range(self.case.program.num_qubits)
        remarks: list[str] = []

        def side(gates: GateSequence | None) -> Side:
            assert gates is not None
            return Side(gates.moved(self._acted_on), qubits, qubits)

        def variants() -> Iterator[Side]:
            for circuit in other_forms(self._operator, case, remarks, from_zeros=False):
                yield side(as_one_sequence(steps_of(_reference(circuit, case.binding)[0])))

        return Cancellation(
            case.program,
            side(self._gates),
            allowed_angle(self.settings),
            ends=self._ends,
            zeros=self._ancillas,
            variants=variants,
            remarks=remarks,
        )

    def _by_entries(self) -> Result:
        program, settings, width = self.case.program, self.settings, len(self._ends)
        gates = self._gates
        if self._typed is not None:
            gates = GateSequence([Gate(self._typed, tuple(range(len(self._acted_on))))])
        with needing_entries():
            starts = [program.inputs[qubit] for qubit in self._free]
            branches, copies = on_every_input(self.case.steps, starts, self._ends)
            table = phased_table([branch.state for branch in branches], [*copies, *self._ends], settings)
            (reference,), _ = on_every_input([gates.moved(self._acted_on)], self._free, range(width))
        expected = reference.state.rows([*copies, *range(width)])[:, 0]

        def name(place: int) -> str:
            row, column = divmod(place, 2 ** len(self._free))
            return f"the entry <{bitstring(row, width)}|U|{self._padded(bitstring(column, len(self._free)))}>"

        result = within_atol(table, expected, settings, name)
        if result.passed:
            return replace(result, fidelity=least_fidelity(table, expected, 2 ** len(self._free)))
        try:
            coarse = self._simulated()
        except LimitError:
            return result
        explain = result.explain
        return replace(result, fidelity=coarse.fidelity, explain=lambda: [*explain(), *coarse.explain()])

    def aim(self) -> Aim | None:
        return aim_at_unitary(self._gates.moved(self._acted_on), self._free, self._ends)

    def runs(self) -> int:
        return 2 ** len(self._free) if len(self._ends) + len(self._free) <= 14 else 4

    def _equal(self) -> str:
        return f"the circuit equals the unitary on all inputs of {plural(len(self._ends), 'qubit')}."

    def _simulated(self) -> Result:
        settings, comparison = self.settings, self._comparison(self._gates, self._acted_on)
        worst = comparison.worst_input(settings.max_infidelity)
        if not settings.accepts(worst.fidelity):
            reason = f"the circuit and the unitary differ on the input {self._text(worst)}."
            return Result("bug", reason, fidelity=worst.fidelity, explain=lambda: self._explain(worst))
        if settings.global_phase == "check" and (
            wrong := wrong_global_phase(comparison.overlap(), worst.fidelity, settings)
        ):
            return wrong
        return Result("pass", self._equal(), fidelity=worst.fidelity)

    def noisy(self, runner: Runner) -> Result:
        """Test zeros, and for each other basis state x the superposition of x with x less its lowest 1.

        These inputs span all states, and overlap along a tree that joins them all. So what leaves each of
        them unchanged is the identity; and a wrong phase on one basis state shows in full, at any width.
        """
        width = self.case.program.num_qubits

        def mirror(index: int) -> Mirror:
            bits = bitstring(index, len(self._free))
            lowest = bits.rfind("1")
            label = self._padded(bits if lowest < 0 else f"{bits[:lowest]}+{bits[lowest + 1 :]}")
            initial = read_state(label, "", width, Binding())
            image = Placed(self._image(label, initial), self._ends)
            return self.case.mirror(image, range(width), initial, f"the input |{label}>")

        return judge_inputs(runner, self.case.oracle, 2 ** len(self._free), mirror)

    def _image(self, label: str, initial: State) -> State:
        """Return what the operator makes of an input."""
        if "unitary" in self._reference.count_ops() and len(self._reference.data) == 1:
            state = Dense()
            for place, qubit in enumerate(self._acted_on):
                state.prepare(initial.parties[qubit].as_vector(), (place,))
            state.run(self._gates)
            image = Party(tuple(self._acted_on), state.rows(range(len(self._acted_on)))[:, 0])
            return State(
                initial.width, (image, *(f for f in initial.parties if f.places[0] not in self._acted_on))
            )
        circuit = QuantumCircuit(initial.width)
        for qubit, letter in enumerate(reversed(label)):
            if letter != "0":
                (circuit.x if letter == "1" else circuit.h)(qubit)
        return State.from_circuit(circuit.compose(self._reference, self._acted_on))

    def _comparison(self, gates: GateSequence, acted_on: Sequence[int]) -> Comparison:
        starts = [self.case.program.inputs[qubit] for qubit in self._free]
        ends = [self._ends[qubit] for qubit in self._free]
        undo = gates.moved([self._ends[qubit] for qubit in acted_on]).inverse()
        return Comparison([*self.case.steps, undo], starts, ends, sorted(set(self._ends) - set(ends)))

    def _explain(self, worst: Input) -> Iterator[Clue]:
        yield Clue("worst input", fidelity=worst.fidelity)
        yield from self._about_ancillas_and_results(worst)
        gates, acted_on, settings = self._gates, self._acted_on, self.settings
        conjugate = GateSequence([Gate(m.conj(), wires, controls) for m, wires, controls in gates.gates])
        causes = {
            "reversed": (gates, acted_on[::-1]),
            "inverse": (gates.inverse(), acted_on),
            "conjugate": (conjugate, acted_on),
        }
        for cause, variant in causes.items() if len(self._ends) <= 10 else ():
            if settings.accepts(self._comparison(*variant).worst_input(settings.max_infidelity).fidelity):
                yield Clue(
                    cause,
                    what="the circuit is right" if cause == "reversed" else "the circuit is",
                    expected="the unitary",
                )
                return

    def _about_ancillas_and_results(self, worst: Input) -> Iterator[Clue]:
        case, width = self.case, len(self._ends)
        if not (self._ancillas or telling_clbits(case.program)):
            return
        labels = [self._padded(label) for label in (*worst.terms, "+" * len(self._free))]
        *terms, even = (read_state(label, "", width, Binding()) for label in labels)
        ends = [self._ends[qubit] for qubit in self._ancillas]
        yield from case.dirty_ancillas(ends, terms[0]) or case.dirty_ancillas(ends, even)
        if width <= SMALL_WIRES and telling_clbits(case.program):
            vector = np.array(list(worst.terms.values())) @ [term.as_vector() for term in terms]
            initial = State.from_vector(vector / np.linalg.norm(vector))
            image = Dense.from_vector(initial.as_vector(), range(width))
            image.run(self._gates.moved(self._acted_on))
            expected = State.from_vector(image.rows(range(width))[:, 0])
            yield from case.wrong_results(Placed(expected, self._ends), initial)

    def _padded(self, label: str) -> str:
        letters = dict(zip(self._free, reversed(label), strict=True))
        return "".join(letters.get(qubit, "0") for qubit in reversed(range(self.case.program.num_qubits)))

    def _text(self, worst: Input) -> str:
        if len(worst.terms) == 1:
            return f"|{self._padded(next(iter(worst.terms)))}>"
        amplitudes = list(worst.terms.values())
        if np.allclose(amplitudes, amplitudes[0]) and len(amplitudes) == 2:
            return f"({' + '.join(f'|{self._padded(label)}>' for label in worst.terms)})/sqrt(2)"
        largest = sorted(worst.terms.items(), key=lambda term: -abs(term[1]))[:4]
        more = " + ..." if len(worst.terms) > 4 else ""
        return " + ".join(f"({value:.3f})|{self._padded(label)}>" for label, value in largest) + more


def _reference(given: Any, binding: Binding) -> tuple[QuantumCircuit, bool, np.ndarray | None]:
    """Return the operator as lowered gates; whether it ended in measurements; and its matrix as typed."""
    role = "The Unitary"
    if is_circuit(given) or is_gate(given) or isinstance(given, str):
        program = read_program(as_circuit(given, role), binding, role)
        program.refuse_two_meanings(role)
        gates = gates_only(program.body)
        if gates is None or "reset" in program.body.count_ops():
            raise UsageError(
                f"{role} is a circuit that measures, resets or has control flow. Give gates alone."
            )
        ends = program.inputs
        if not (busy_wires(gates) - set(ends)) and set(ends) == set(program.outputs):
            gates = on_wires(gates, ends)
        elif (plain := unrouted(gates, program)) is not None:
            gates, ends = plain, program.outputs
        else:
            raise UsageError(
                f"{role} is a transpiled circuit that computes on other qubits than its own. Give it"
                " untranspiled."
            )
        order = [ends.index(wire) for wire in Described(program, role=role).ends()]
        for qubit in range(len(order)):
            if (source := order[qubit]) != qubit:
                gates.swap(qubit, source)
                order = [source if wire == qubit else qubit if wire == source else wire for wire in order]
        return gates, bool(program.final_measurements), None
    matrix = _matrix(given)
    circuit = QuantumCircuit(len(matrix).bit_length() - 1)
    circuit.append(UnitaryGate(nearest_isometry(matrix, "Unitary"), check_input=False), circuit.qubits)
    return circuit, False, matrix


def _matrix(given: Any) -> np.ndarray:
    matrix = read_matrix(given, "Unitary", "a matrix, an Operator, a gate or a circuit")
    if matrix.shape != (size := len(matrix), size) or not size or size & (size - 1):
        raise UsageError(
            f"The Unitary has the shape {matrix.shape}. Give a square matrix of size 2^n; for an isometry,"
            " use Equivalent."
        )
    return matrix
