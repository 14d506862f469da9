"""`TruthTable`."""

import functools
import inspect
import itertools
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._core.arguments import QubitsLike
from pytest_qomino._core.bits import scattered
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.limits import MAX_ROWS
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.target_outputs import TargetOutputs, target_of_table
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._oracles.tomography import judge_distribution
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.states import Probabilities
from pytest_qomino._states.reading import bits_of
from pytest_qomino._states.state import Placed, State


@dataclass(frozen=True)
class TruthTable:
    """Each integer on the `inputs` qubits gives the stated integer on the `outputs` qubits.

    The other qubits start in 0. Phases are not checked: `Unitary` does that.

    Attributes:
        table: A mapping from input to output, as integers or bitstrings; or a function, which is called
            with every input.
        inputs: Qubits, the lowest bit first. By default all.
        outputs: Likewise. By default the check's `clbits`, or what the circuit measures, or else all qubits.

    Examples:
        >>> from qiskit.circuit.library import CCXGate
        >>> from pytest_qomino import TruthTable, check
        >>> check(CCXGate(), TruthTable(lambda x: int(x == 3), inputs=[0, 1], outputs=[2])).outcome
        'pass'
    """

    table: Mapping[Any, int | str] | Callable[[int], int | str]
    _: KW_ONLY
    inputs: QubitsLike | None = None
    outputs: QubitsLike | None = None

    def __post_init__(self) -> None:
        if not (callable(self.table) or (isinstance(self.table, Mapping) and self.table)):
            raise UsageError(
                f"TruthTable got {shown(self.table)}. Give a function, or a mapping with at least one row."
            )
        if callable(self.table):
            try:
                inspect.signature(self.table).bind(0)
            except TypeError:
                raise UsageError(
                    "TruthTable's function must take one integer, made of all the inputs with the first qubit"
                    " lowest. Split it yourself, as in lambda x: (x & 3) + (x >> 2)."
                ) from None
            except ValueError:
                pass  # Some built-in functions have no signature.


class TruthTableAssertion(Assertion, kind=TruthTable):
    """Every row's output has a probability of at least `min_fidelity`."""

    idle_settings = ("atol", "global_phase")

    def read(self, expected: TruthTable) -> None:
        self._refuse_initial(expected)
        if self.case.qubits is not None:
            raise UsageError(
                "TruthTable names its own qubits. Leave qubits= out, and give inputs= and outputs=."
            )
        program, inputs = self.case.program, expected.inputs
        self._inputs = program.qubits(range(program.num_qubits) if inputs is None else inputs, "inputs")
        self._outputs = None if expected.outputs is None else program.qubits(expected.outputs, "outputs")
        if not self._inputs or self._outputs == ():
            raise UsageError("A TruthTable's inputs and outputs each need at least one qubit.")
        if self._outputs is not None and self.case.clbits is not None:
            raise UsageError("outputs= and clbits= both say where the table's output is. Give one of them.")
        pairs = _pairs(expected.table, len(self._inputs))
        self._stated_width, self._ones = _size([output for _, output in pairs])
        self._width = self._find_readout().width
        self._rows = _rows(pairs, len(self._inputs), self._width)

    def place(self) -> None:
        self._readout = self._find_readout()
        if self._readout.width != self._width:
            raise UsageError(
                f"The table has {self._width} outputs, but the circuit gives {self._readout.width}."
            )

    def _find_readout(self) -> Readout:
        return replace(self.case.described, qubits=self._outputs).output(self._stated_width, self._ones)

    @property
    def _wires(self) -> list[int]:
        """The wires among the outputs. The others are clbits that were written before the end."""
        return list(self._readout.wires.values())

    def question(self) -> MapsBits:
        program = self.case.program
        starts = [program.inputs[qubit] for qubit in self._inputs]
        return MapsBits(
            program=program, steps=self.case.steps, starts=starts, readout=self._readout, rows=self._rows
        )

    def worded(self, chances: list[float]) -> Result:
        wrong = [
            row for row, chance in zip(self._rows, chances, strict=True) if not self.settings.accepts(chance)
        ]
        fidelity, rows = min(1.0, *chances), plural(len(chances), "row")
        if not wrong:
            return Result("pass", f"all {rows} are right.", fidelity=fidelity)
        reason = f"the circuit gets {len(wrong):,} of {rows} wrong."
        return Result("bug", reason, fidelity=fidelity, explain=lambda: self._explain(wrong))

    def target_outputs(self) -> TargetOutputs | None:
        if self._readout.clbits:
            return None
        return target_of_table(self._rows, self._inputs, self._wires, self.case.program.outputs)

    def noisy(self, runner: Runner) -> Result:
        case, values = self.case, list(self._rows)

        def label(value: int) -> str:
            return f"the input {value} ({bitstring(value, len(self._inputs))})"

        def mirror(index: int) -> Mirror:
            value = values[index]
            expected = Placed(State.basis(self._rows[value], self._width), self._wires)
            qubits = case.program.qubits_ending_on(self._wires)
            return case.mirror(expected, qubits, self._initial(value), label(value))

        def trial(index: int, num_checks: int) -> LabelledResult:
            value = values[index]
            experiment = case.reading(self._readout, self._initial(value))
            result = judge_distribution(runner, experiment, self._readout, {self._rows[value]: 1}, num_checks)
            return LabelledResult(f"on {label(value)}", result)

        if self._readout.clbits:  # No mirror circuit can reach a result that is already measured.
            return judge_trials(runner, len(values), trial, "input")
        return judge_inputs(runner, case.oracle, len(values), mirror)

    def _initial(self, value: int) -> State:
        return State.basis(scattered(value, self._inputs), self.case.program.num_qubits)

    def _wrong_row(self, value: int) -> Clue:
        wanted = self._rows[value]
        run = self.case.run_from(self._initial(value))
        chances = ask(Probabilities(run, self._readout, [wanted], smallest_rival=0.05)).value
        rival = max(chances, key=lambda output: (output != wanted, chances[output]))
        if rival == wanted:
            kind = "scattered row"
        elif chances[rival] > 1 - 1e-9:
            kind = "wrong row"
        else:
            kind = "unsure row"
        return Clue(
            kind,
            input=bitstring(value, len(self._inputs)),
            expected=bitstring(wanted, self._width),
            got=bitstring(rival, self._width),
            chance=chances[rival],
        )

    def _explain(self, wrong: list[int]) -> Iterator[Clue]:
        yield from map(self._wrong_row, wrong[:4])
        if self._readout.clbits:
            return
        case, initial = self.case, self._initial(wrong[0])
        used = functools.reduce(operator.or_, self._rows.values())
        starts = {case.program.outputs[qubit] for qubit in self._inputs}
        ancillas = [w for place, w in enumerate(self._wires) if not used >> place & 1 and w not in starts]
        yield from case.dirty_ancillas(ancillas if len(self._rows) > 2 else [], initial)
        yield from case.wrong_results(
            Placed(State.basis(self._rows[wrong[0]], self._width), self._wires), initial
        )
        yield from self._about_bit_order()

    def _about_bit_order(self) -> Iterator[Clue]:
        question, backwards = self.question(), Readout.of_wires(self._wires[::-1])
        first_rows = dict(itertools.islice(self._rows.items(), 4))  # They rule most out at little cost.
        for part, other in {
            "the outputs": replace(question, readout=backwards),
            "the inputs": replace(question, starts=question.starts[::-1]),
            "the inputs and outputs": replace(question, starts=question.starts[::-1], readout=backwards),
        }.items():
            tables = (replace(other, rows=first_rows), other)
            if all(self.settings.accepts(min(ask(table).value)) for table in tables):
                yield Clue("reversed part", what="every row is right", part=part)
                return


def _pairs(table: Mapping[Any, int | str] | Callable[[int], int | str], inputs: int) -> list[tuple[Any, Any]]:
    count = len(table) if isinstance(table, Mapping) else 2**inputs
    if count > MAX_ROWS:
        raise LimitError(
            f"The truth table has {count:,} rows; the limit is {MAX_ROWS:,}. Give a mapping of chosen rows."
        )
    if isinstance(table, Mapping):
        return list(table.items())
    return [(value, table(value)) for value in range(count)]


def _size(outputs: Sequence[object]) -> tuple[int | None, int]:
    """Return the outputs' width if a bitstring states it, and the bitwise or of those that are integers."""
    width, ones = None, 0
    for output in outputs:
        if isinstance(output, str):
            width = len(bits_of(output) or "")
        elif isinstance(output, (numbers.Integral, np.bool_)):
            ones |= abs(int(output))
    return width, ones


def _rows(pairs: Sequence[tuple[Any, Any]], inputs: int, outputs: int) -> dict[int, int]:
    rows = {
        _integer(key, inputs, "input"): _integer(value, outputs, f"output for {key!r}")
        for key, value in pairs
    }
    if len(rows) < len(pairs):
        raise UsageError(
            "The truth table has one input twice, as a number and as a bitstring. Give each once."
        )
    return rows


def _integer(given: object, width: int, role: str) -> int:
    if isinstance(given, str) and len(bits := bits_of(given) or "") == width:
        return int(bits, 2)
    if isinstance(given, (numbers.Integral, np.bool_)) and 0 <= int(given) < 2**width:
        return int(given)
    raise UsageError(
        f"The truth table's {role}, {shown(given)}, does not fit {plural(width, 'qubit')}. Give an integer"
        f" from 0 to {2**width - 1} (reduce it modulo {2**width} if it should wrap), or a bitstring of that"
        " length."
    )
