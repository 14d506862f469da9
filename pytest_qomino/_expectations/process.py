"""A circuit against a reference that is more than a unitary: on the worst input, in qubits and clbits."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.wiring import gates_only
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.entries import least_fidelity
from pytest_qomino._exact.instruments import Action, Instruments, Worst
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._expectations.parities import parities
from pytest_qomino._expectations.sides import Operators, Wiring
from pytest_qomino._expectations.state import wrong_global_phase
from pytest_qomino._expectations.tolerance import (
    entry_name,
    gap_result,
    needing_entries,
    phased_table,
    within_atol,
)
from pytest_qomino._expectations.tomography import chances_along, judge_distribution, letters_of, turn_to
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._states.reading import LABEL_VECTORS, read_state
from pytest_qomino._states.state import Placed, State

CHEAP_WIRES = 16  # Of a matrix, as a statevector. Past this one random input is tried first.
MAX_COUNTED_QUBITS = 10
_MAX_MATRIX_WIRES = 22
_SAME = "the circuit does what the reference does"


def is_gates(program: Program) -> bool:
    """Tell whether `program` is gates alone, before its final measurements."""
    return gates_only(program.body) is not None and "reset" not in program.body.count_ops()


def never_measures(program: Program) -> bool:
    """Tell whether `program` is gates alone to its end. A measurement counts though its result is dropped."""
    return is_gates(program) and not program.written and not program.final_measurements


class ProcessAssertion(Assertion):
    """On the worst input, entangled with others or not, the outputs reach `min_fidelity`."""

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
        self._qubits, self._inputs = qubits, qubits[:num_inputs]
        if case.initial is not None and num_inputs < total:
            raise UsageError(
                "initial describes all the circuit's qubits, but the reference takes fewer."
                " Leave initial out."
            )
        is_pure = never_measures(expected) if isinstance(expected, Program) else not expected.is_channel
        self._is_isometry = is_pure and len(self._outputs) == num_outputs
        self.idle_settings = () if self._is_isometry else ("oracle", "gamma", "global_phase")

    def place(self) -> None:
        program, reference, outputs = self.case.program, self._reference, self._outputs
        clbits: list[int] = []
        finals: list[int] = []
        paired: dict[int, int] = {}
        if isinstance(reference, Program):
            own, due = program.final_measurements, reference.final_measurements
            paired = self.case.described.paired_clbits(reference)
            # What is left in a qubit that both end by measuring is of no account, if its clbit is compared.
            recorded = {wire for clbit, wire in due.items() if clbit in reference.written}
            outputs = [
                qubit
                for qubit in outputs
                if program.outputs[self._qubits[qubit]] not in own.values()
                or reference.outputs[qubit] not in recorded
            ]
            compared = list(paired)
            own_ends, ends = self._ends(outputs), [reference.outputs[qubit] for qubit in outputs]
            finals = [
                c
                for c in compared
                if paired[c] in own and c in due and own[paired[c]] not in own_ends and due[c] not in ends
            ]
            clbits = [clbit for clbit in compared if clbit not in finals]
            self._due: Wiring | Operators = Wiring(reference, reference.inputs, ends, clbits, finals)
        elif self.case.clbits is not None:
            raise UsageError("The reference is no circuit, so it has no clbits to compare. Leave clbits out.")
        else:
            self._due = reference
        starts = [program.inputs[qubit] for qubit in self._inputs]
        self._own = Wiring(
            program, starts, self._ends(outputs), [paired[c] for c in clbits], [paired[c] for c in finals]
        )

    def exact(self) -> Result:
        if self.settings.atol is not None:
            with needing_entries():
                return self._by_entries()
        size, causes = self._num_wires + len(self._inputs), []
        is_direct = size <= CHEAP_WIRES or self.case.initial is not None
        for way in [self._by_matrix] if is_direct else [self._by_random_input, self._by_matrix]:
            try:
                return self._with_phase(way())
            except Unfit as cause:
                causes.append(str(cause))
        if isinstance(self._due, Wiring) and self.case.initial is None:
            for parity in parities(self._own, self._due):
                if not self.settings.accepts(parity.most_fidelity + 1e-9):
                    clues = [Clue("parity", name=parity.name, expected=parity.expected, got=parity.got)]
                    reason = f"the circuit and the reference differ on the input |{parity.label}>."
                    return Result("bug", reason, explain=clues.copy)
        raise LimitError(f"These two, on {self._num_wires} qubits, cannot be compared exactly: {causes[0]}.")

    def runs(self) -> int:
        is_direct = self._num_wires + len(self._inputs) <= CHEAP_WIRES
        return 2 * (1 if self.case.initial is not None else 2 ** len(self._inputs) if is_direct else 4)

    def noisy(self, runner: Runner) -> Result:
        try:
            self._refuse_too_large(0)
            return self._by_mirrors(runner) if self._is_isometry else self._by_tomography(runner)
        except Unfit as cause:
            raise LimitError(f"The reference's outputs cannot be worked out: {cause}.") from None

    @property
    def _num_wires(self) -> int:
        return max(side.num_wires for side in (self._own, self._due) if isinstance(side, Wiring))

    def _ends(self, outputs: Sequence[int]) -> list[int]:
        return [self.case.program.outputs[self._qubits[qubit]] for qubit in outputs]

    def _refuse_too_large(self, num_copies: int) -> None:
        for side in (self._own, self._due):
            if isinstance(side, Wiring):
                side.refuse_too_large(num_copies)

    def _all_inputs(self) -> np.ndarray:
        """Return the inputs as columns: every basis state, or `initial` alone."""
        initial, width = self.case.initial, len(self._inputs)
        self._refuse_too_large(width * (initial is None))
        if initial is None:
            if self._num_wires + width > _MAX_MATRIX_WIRES:
                raise Unfit(f"its matrix has over 2^{_MAX_MATRIX_WIRES} entries")
            return np.eye(2**width, dtype=complex)
        places = [self._inputs.index(qubit) for qubit in range(width)]
        return State(width, tuple(initial.parties_at(places))).as_vector()[:, None]

    def _expected(self, inputs: np.ndarray, *, as_typed: bool = False) -> Action:
        if isinstance(self._due, Wiring):
            return self._due.action(inputs)
        width, outputs = self._due.num_outputs, self._outputs
        images = (inputs.T @ (self._due.typed if as_typed else self._due.kraus)).reshape(*[2] * width, -1)
        kept = [width - 1 - qubit for qubit in reversed(outputs)]
        rest = [axis for axis in range(width) if axis not in kept]
        array = images.transpose(*kept, *rest, width).reshape(
            2 ** len(kept), 2 ** len(rest), inputs.shape[1], -1
        )
        return {0: array.transpose(0, 2, 1, 3).reshape(1, len(array), inputs.shape[1], -1)}

    def _compared(self, inputs: np.ndarray) -> Instruments:
        return Instruments(self._own.action(inputs), self._expected(inputs))

    def _by_matrix(self) -> Result:
        inputs = self._all_inputs()
        both, labels = self._compared(inputs), list(self._simple_labels())
        worst = both.worst(self.settings.max_infidelity, map(_vector, labels))
        if self.case.initial is not None:
            return self._result(both, worst, "that input")
        named = (label for label in labels if np.array_equal(_vector(label)[:, None], worst.root))
        return self._result(both, worst, _text(next(named, None), worst.root))

    def _by_random_input(self) -> Result:
        """What is left of one random input bounds the error on every input, unless by a rare chance."""
        self._refuse_too_large(0)
        size, unit = 2 ** len(self._inputs), np.ones((1, 1))
        vector = np.random.default_rng(0).normal(size=(size, 2)).view(complex)
        both = self._compared(vector / np.linalg.norm(vector))
        # A fault may hold only two of the basis states, and each has about 1 / size of a random input.
        if (distance := both.distance()) * size**2 * 1e6 <= self.settings.max_infidelity:
            return self._result(both, Worst(unit, 1 - distance), "")
        for label in [letter * len(self._inputs) for letter in "0+1"]:
            simple = self._compared(_vector(label)[:, None])
            if not self.settings.accepts(fidelity := simple.fidelity(unit)):
                return self._result(simple, Worst(unit, fidelity), f"the input |{label}>")
        if not self.settings.accepts(fidelity := both.fidelity(unit)):
            return self._result(both, Worst(unit, fidelity), "a random input")
        raise Unfit("they are too close to tell apart by a few inputs")

    def _by_entries(self) -> Result:
        inputs, settings = self._all_inputs(), self.settings
        if self._is_isometry:
            table, expected = self._table(inputs), self._expected(inputs, as_typed=True)[0][..., 0].ravel()
            name = entry_name("V", int(inputs.shape[1]).bit_length() - 1, len(self._outputs))
            fidelity = least_fidelity(table, expected, inputs.shape[1])
            return within_atol(table, expected, settings, name, fidelity=fidelity)
        both = Instruments(self._own.action(inputs), self._expected(inputs, as_typed=True))
        gap, fidelity = both.choi_gap(), max(0.0, 1 - both.distance())
        return gap_result(
            gap,
            settings,
            "an entry of the Choi matrix",
            fidelity=fidelity if settings.is_close(gap.size) else None,
        )

    def _table(self, inputs: np.ndarray) -> np.ndarray:
        """Return the circuit's matrix, flattened, and refuse a global phase that it does not have."""
        if self.settings.global_phase == "check" and len(self._outputs) < self.case.program.num_qubits:
            raise UsageError(
                "Part of a circuit's qubits has no global phase of its own. Use global_phase='ignore', or"
                " Unitary with clean_ancillas."
            )
        copies = [-1 - index for index in range(int(inputs.shape[1]).bit_length() - 1)]
        states = [branch.state for branch in self._own.branches(inputs)]
        return phased_table(states, [*copies, *self._own.ends], self.settings)

    def _with_phase(self, result: Result) -> Result:
        if not (result.passed and self._is_isometry and self.settings.global_phase == "check"):
            return result
        inputs = (
            np.eye(2 ** len(self._inputs), 1, dtype=complex)
            if self.case.initial is None
            else self._all_inputs()
        )
        overlap = np.vdot(self._expected(inputs)[0][..., 0], self._table(inputs)[:, 0])
        return wrong_global_phase(complex(overlap), result.fidelity or 1.0, self.settings) or result

    def _result(self, both: Instruments, worst: Worst, text: str) -> Result:
        if self.settings.accepts(worst.fidelity):
            where = "on every input" if self.case.initial is None else "on that input"
            return Result("pass", f"{_SAME} {where}.", fidelity=worst.fidelity)
        reason = f"the circuit and the reference differ on {text}."
        return Result("bug", reason, fidelity=worst.fidelity, explain=lambda: self._explain(both, worst))

    def _explain(self, both: Instruments, worst: Worst) -> Iterator[Clue]:
        yield Clue("worst input", fidelity=worst.fidelity)
        own, reference = self._own, self._reference
        order = [*own.clbits, *own.finals]
        rows = []
        for clbits, final, due, got in sorted(
            both.chances(worst.root), key=lambda row: -abs(row[2] - row[3])
        ):
            bits = dict(
                zip(order, reversed(bitstring(clbits | final << len(own.clbits), len(order))), strict=False)
            )
            if abs(due - got) > 1e-6 and order:
                rows.append(("".join(bits.get(clbit, "0") for clbit in range(max(order), -1, -1)), due, got))
        if order:
            yield Clue("clbits", rows=rows[:3]) if rows else Clue("clbits agree")
        due_measures = isinstance(reference, Program) and bool(reference.final_measurements)
        if bool(own.program.final_measurements) != due_measures and (due_measures or self._is_isometry):
            yield Clue("only one measures", which="reference" if due_measures else "circuit")

    def _simple_labels(self) -> Iterator[str]:
        width = len(self._inputs)
        if self.case.initial is None and width:
            yield from (letter * width for letter in "0+r1")
            for letter, rest in ("+0", "+1", "r0"):
                yield from ((rest * place + letter).ljust(width, rest) for place in range(width))

    def _input(self, label: str) -> tuple[State | None, np.ndarray, str]:
        """Return a product input of the circuit, the same for the reference, and its name."""
        if self.case.initial is not None:
            return self.case.initial, self._all_inputs(), "on that input"
        total, letters = self.case.program.num_qubits, dict(zip(self._inputs, reversed(label), strict=True))
        whole = "".join(letters.get(qubit, "0") for qubit in reversed(range(total)))
        return read_state(whole, "", total, Binding()), _vector(label)[:, None], f"on the input |{whole}>"

    def _by_mirrors(self, runner: Runner) -> Result:
        """The inputs are those of `Unitary`."""
        case, width = self.case, len(self._inputs) * (self.case.initial is None)
        ends = self._own.ends

        def mirror(index: int) -> Mirror:
            bits = letters_of(index, "01", width)
            lowest = bits.rfind("1")
            initial, vector, name = self._input(
                bits if lowest < 0 else f"{bits[:lowest]}+{bits[lowest + 1 :]}"
            )
            image = Placed(State.from_vector(self._expected(vector)[0][0, :, 0, 0]), ends)
            return case.mirror(image, case.program.qubits_ending_on(ends), initial, name.removeprefix("on "))

        if (
            self._own.late_measurements
        ):  # A mirror circuit leaves final measurements out, and here they count.
            return self._by_tomography(runner)
        return judge_inputs(runner, case.oracle, 2**width, mirror)

    def _by_tomography(self, runner: Runner) -> Result:
        """Products of 0, 1, + and r span all density matrices, and X, Y and Z all observables."""
        case, own = self.case, self._own
        num_inputs, num_ends = len(self._inputs) * (case.initial is None), len(own.ends)
        wires = [*own.ends, *own.final_wires]
        readout = Readout(dict(enumerate(wires)), dict(enumerate(own.clbits, len(wires))))
        late = own.late_measurements
        touched = [*wires, *sorted(set(late.values()).difference(wires))] or [case.program.outputs[0]]
        if len(wires) > MAX_COUNTED_QUBITS:
            raise LimitError(
                f"Counts cannot show the distribution of {len(wires)} qubits; the limit is"
                f" {MAX_COUNTED_QUBITS}. Compare fewer with qubits=[...], or use no backend."
            )

        def trial(index: int, num_checks: int) -> LabelledResult:
            axes = letters_of(index, "ZXY", num_ends)
            initial, vector, name = self._input(letters_of(index // 3**num_ends, "01+r", num_inputs))
            chances = {
                outcome | final << num_ends | clbits << len(wires): chance
                for clbits, action in self._expected(vector).items()
                for final, table in enumerate(action)
                for outcome, chance in enumerate(chances_along(table[:, 0], axes).tolist())
            }
            after = QuantumCircuit(len(touched), case.program.body.num_clbits if late else 0)
            for clbit, wire in late.items():
                after.measure(touched.index(wire), clbit)
            after.compose(turn_to(axes), range(num_ends), inplace=True)
            keeps_clbits = bool(own.clbits and case.program.written)
            experiment = case.around(case.preparation(initial), after, touched, keeps_clbits=keeps_clbits)
            label = f"{name}, measured along {axes}" if axes else name
            return LabelledResult(label, judge_distribution(runner, experiment, readout, chances, num_checks))

        return judge_trials(runner, 4**num_inputs * 3**num_ends, trial, "measurement setting")


def _vector(label: str) -> np.ndarray:
    return functools.reduce(np.kron, [LABEL_VECTORS[letter] for letter in label], np.ones(1, dtype=complex))


def _text(label: str | None, root: np.ndarray) -> str:
    if label is not None:
        return f"the input |{label}>"
    if root.shape[1] > 1:
        return "an input that is entangled with other qubits"
    vector, width = root[:, 0], len(root).bit_length() - 1
    largest = [int(i) for i in np.argsort(-np.abs(vector), kind="stable")[:5] if abs(vector[i]) > 1e-3]
    if len(largest) == 1:
        return f"the input |{bitstring(largest[0], width)}>"
    terms = " + ".join(f"({vector[index]:.3f})|{bitstring(index, width)}>" for index in largest[:4])
    return f"the input {terms}{' + ...' * (len(largest) > 4)}"
