"""A circuit against a reference that is more than a unitary: a dynamic circuit, a channel or an isometry."""

from collections.abc import Iterator, Sequence

from qiskit import QuantumCircuit

from pytest_qomino._assertions.processes import ProcessAssertion
from pytest_qomino._assertions.tolerance import entry_name, gap_result, phased_table, within_atol
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.wiring import is_gates, never_measures
from pytest_qomino._core.errors import LimitError, Unfit, UsageError
from pytest_qomino._core.limits import MAX_COUNTED_QUBITS
from pytest_qomino._core.message import plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.comparison import Action, Comparison
from pytest_qomino._exact.dense import column_wires
from pytest_qomino._exact.entries import least_fidelity
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import GateSequence, as_one_sequence, steps_of
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._oracles.tomography import chances_along, judge_distribution, turn_to, word_of
from pytest_qomino._questions.agreement import Tolerance, Witness, Written
from pytest_qomino._questions.processes import Channel, Process, SameProcess, inputs_of, late_measurements
from pytest_qomino._states.matrices import Operators
from pytest_qomino._states.reading import state_of_label, vector_of_label
from pytest_qomino._states.state import Placed, State


class ChannelAssertion(ProcessAssertion):
    """The reference acts on the check's qubits. The circuit's others start in 0, and are discarded."""

    def read(self, expected: Program | Operators) -> None:
        case, self._reference = self.case, expected
        total = case.program.num_qubits
        if isinstance(expected, Program):
            num_inputs = num_outputs = expected.num_qubits
        else:
            num_inputs, num_outputs = expected.num_inputs, expected.num_outputs
        width, qubits = max(num_inputs, num_outputs), list(case.qubits or range(total))
        self._outputs = list(range(num_outputs))  # Of the reference's qubits, those that are compared.
        if len(qubits) < width == total == num_inputs == num_outputs:
            self._outputs, qubits = qubits, list(range(total))
        if len(qubits) != width:
            raise UsageError(
                f"The reference acts on {plural(width, 'qubit')}, but is compared on {len(qubits)}. Name its"
                " qubits in qubits=[...]; the circuit's others then start in 0 and are discarded."
            )
        self._qubits, self.inputs = qubits, qubits[:num_inputs]
        if case.initial is not None and num_inputs < total:
            raise UsageError(
                "initial describes all the circuit's qubits, but the reference takes fewer."
                " Leave initial out."
            )
        is_pure = never_measures(expected) if isinstance(expected, Program) else not expected.is_channel
        self._is_isometry = is_pure and len(self._outputs) == num_outputs
        self.idle_settings = () if self._is_isometry else ("oracle", "gamma", "global_phase")

    def place(self) -> None:
        program, reference = self.case.program, self._reference
        starts = [program.inputs[qubit] for qubit in self.inputs]
        ends = {qubit: program.outputs[self._qubits[qubit]] for qubit in self._outputs}
        self._expected: Process | Channel
        if isinstance(reference, Operators):
            if self.case.clbits is not None:
                raise UsageError(
                    "The reference is no circuit, so it has no clbits to compare. Leave clbits out."
                )
            self._expected = Channel(reference.kraus, self._outputs)
            self._actual = Process.of(program, starts, list(ends.values()), clbits=[], finals=[])
            return
        # What is left in a qubit that both end by measuring is of no account, if its clbit is compared.
        recorded = {
            wire for clbit, wire in reference.final_measurements.items() if clbit in reference.written
        }
        measured = set(program.final_measurements.values())
        kept = [
            qubit for qubit in ends if ends[qubit] not in measured or reference.outputs[qubit] not in recorded
        ]
        actual_ends = [ends[qubit] for qubit in kept]
        expected_ends = [reference.outputs[qubit] for qubit in kept]
        own = self.case.described.paired_clbits(reference)
        finals = [
            clbit
            for clbit in own
            if _is_read_off(program, own[clbit], actual_ends)
            and _is_read_off(reference, clbit, expected_ends)
        ]
        clbits = [clbit for clbit in own if clbit not in finals]
        self._expected = Process.of(reference, reference.inputs, expected_ends, clbits, finals)
        self._actual = Process.of(
            program, starts, actual_ends, [own[clbit] for clbit in clbits], [own[clbit] for clbit in finals]
        )

    def question(self) -> SameProcess:
        reference, written = self._reference, None
        tolerance = Tolerance.of(self.settings, against_gates=isinstance(reference, Program))
        if isinstance(reference, Program) and reference.final_measurements and is_gates(reference):
            written = Written(reference.source, self.case.binding, self._gates_of)
        return SameProcess(
            self._actual,
            self._expected,
            tolerance._replace(
                checks_phase=tolerance.checks_phase and self._is_isometry and self._has_all_qubits
            ),
            initial=self._initial,
            wants_proof=True if self.settings.exact is True else None,
            written=written,
        )

    def exact(self) -> Result:
        result = super().exact()
        if result.passed:
            self._refuse_undefined_phase()
        return result

    def reason_to_pass(self) -> str:
        where = "every input" if self.case.initial is None else "that input"
        return f"the circuit does what {self.noun} does on {where}"

    def by_entries(self, branches: list[Branch]) -> Result:
        inputs, settings, typed = inputs_of(self._actual, self._initial), self.settings, self._expected
        if isinstance(self._reference, Operators):
            typed = Channel(self._reference.typed, self._outputs)
        if self._is_isometry:
            self._refuse_undefined_phase()
            columns, expected = column_wires(inputs), typed.action(inputs)[0][..., 0].ravel()
            table = phased_table([one.state for one in branches], [*columns, *self._actual.ends], settings)
            fidelity = least_fidelity(table, expected, inputs.shape[1])
            name = entry_name("V", len(columns), len(self._outputs))
            return within_atol(table, expected, settings, name, fidelity=fidelity)
        comparison = Comparison(self._actual.action_in(branches, inputs), typed.action(inputs))
        gap = comparison.choi_gap()
        least = max(0.0, 1 - comparison.distance) if settings.is_close(gap.size) else None
        return gap_result(gap, settings, "an entry of the Choi matrix", fidelity=least)

    def hints(self, witness: Witness) -> Iterator[Clue]:
        reference_measures = isinstance(self._reference, Program) and bool(self._reference.final_measurements)
        circuit_measures = bool(self.case.program.final_measurements)
        if reference_measures and not self.case.program.written:
            yield Clue("only one measures", which="reference")
        elif circuit_measures and not reference_measures and self._is_isometry:
            yield Clue("only one measures", which="circuit")

    def noisy(self, runner: Runner) -> Result:
        case, ends = self.case, self._actual.ends
        try:
            self._expected.cost(0)  # It raises if no statevector holds the reference.
            # A mirror circuit leaves final measurements out, so it will not do where they count.
            if not self._is_isometry or self._late_measurements:
                return self._by_tomography(runner)
            qubits = case.program.qubits_ending_on(ends)
            if case.initial is None:
                return self.by_mirrors(runner, self._image, qubits)
            mirror = case.mirror(self._image(""), qubits, case.initial, "that input")
            return judge_inputs(runner, case.oracle, 1, lambda _: mirror)
        except Unfit as cause:
            raise LimitError(f"The reference's outputs cannot be worked out: {cause}.") from None

    @property
    def _initial(self) -> State | None:
        """The check's input, in the order of the reference's qubits."""
        if (initial := self.case.initial) is None:
            return None
        places = [self.inputs.index(qubit) for qubit in range(initial.width)]
        return State(initial.width, tuple(initial.parties_at(places)))

    @property
    def _has_all_qubits(self) -> bool:
        return len(self._outputs) == self.case.program.num_qubits

    @property
    def _late_measurements(self) -> dict[int, int]:
        return late_measurements(self.case.program, self._actual.ends, self._actual.clbits)

    def _refuse_undefined_phase(self) -> None:
        if self.settings.global_phase == "check" and self._is_isometry and not self._has_all_qubits:
            raise UsageError(
                "Part of a circuit's qubits has no global phase of its own. Use global_phase='ignore', or"
                " Unitary with clean_ancillas."
            )

    def _gates_of(self, circuit: QuantumCircuit) -> GateSequence | None:
        return as_one_sequence(steps_of(read_program(circuit, self.case.binding, "The reference").body))

    def _expected_on(self, label: str) -> Action:
        """Return what the reference makes of the input with this label, or of the only one."""
        vector = vector_of_label(label) if self._initial is None else self._initial.as_vector()
        return self._expected.action(vector[:, None])

    def _image(self, label: str) -> Placed:
        return Placed(State.from_vector(self._expected_on(label)[0][0, :, 0, 0]), self._actual.ends)

    def _by_tomography(self, runner: Runner) -> Result:
        """Products of 0, 1, + and r span all density matrices, and X, Y and Z all observables."""
        case, actual, late = self.case, self._actual, self._late_measurements
        num_inputs, num_ends = len(self.inputs) if case.initial is None else 0, len(actual.ends)
        wires = actual.output_wires
        readout = Readout(dict(enumerate(wires)), dict(enumerate(actual.clbits, len(wires))))
        touched = [*wires, *sorted(set(late.values()).difference(wires))] or [case.program.outputs[0]]
        if len(wires) > MAX_COUNTED_QUBITS:
            raise LimitError(
                f"Counts cannot show the distribution of {len(wires)} qubits; the limit is"
                f" {MAX_COUNTED_QUBITS}. Compare fewer with qubits=[...], or use no backend."
            )

        def trial(index: int, num_checks: int) -> LabelledResult:
            axes = word_of(index, "ZXY", num_ends)
            label = word_of(index // 3**num_ends, "01+r", num_inputs)
            initial, name = case.initial, "on that input"
            if initial is None:
                initial, name = state_of_label(self.padded(label)), f"on the input |{self.padded(label)}>"
            chances = {
                outcome | final << num_ends | clbits << len(wires): chance
                for clbits, action in self._expected_on(label).items()
                for final, table in enumerate(action)
                for outcome, chance in enumerate(chances_along(table[:, 0], axes).tolist())
            }
            after = QuantumCircuit(len(touched), case.program.body.num_clbits if late else 0)
            for clbit, wire in late.items():
                after.measure(touched.index(wire), clbit)
            after.compose(turn_to(axes), range(num_ends), inplace=True)
            keeps_clbits = bool(actual.clbits and case.program.written)
            experiment = case.around(case.preparation(initial), after, touched, keeps_clbits=keeps_clbits)
            result = judge_distribution(runner, experiment, readout, chances, num_checks)
            return LabelledResult(f"{name}, measured along {axes}" if axes else name, result)

        return judge_trials(runner, 4**num_inputs * 3**num_ends, trial, "measurement setting")


def _is_read_off(program: Program, clbit: int, ends: Sequence[int]) -> bool:
    """Tell whether `clbit` is measured at the end, from a wire whose state is not compared."""
    return clbit in program.final_measurements and program.final_measurements[clbit] not in ends
