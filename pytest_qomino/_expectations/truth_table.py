"""`TruthTable`."""

import copy
import functools
import inspect
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._diagnosis.aim import Aim, aim_at_table
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.outcomes import Readout, probabilities
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.sparse import SparseRows
from pytest_qomino._exact.steps import as_one_sequence, count_gates, touched_wires
from pytest_qomino._expectations.assertion import Assertion
from pytest_qomino._expectations.tomography import judge_distribution
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._states.reading import bits_of
from pytest_qomino._states.state import Placed, State

MAX_ROWS = 2**16
MAX_ROW_STEPS = 2_000_000  # Rows times instructions, where the rows must be simulated one by one.


@dataclass(frozen=True)
class TruthTable:
    """Each integer on the `inputs` qubits gives the stated integer on the `outputs` qubits.

    The other qubits start in 0. Phases are not checked: `Unitary` does that.

    Attributes:
        table: A mapping from input to output, as integers or bitstrings; or a function, which is called
            with every input.
        inputs: Qubits, the lowest bit first. By default all.
        outputs: Likewise. By default the check's `clbits`, or what the circuit measures, or else all qubits.
    """

    table: Mapping[Any, Any] | Callable[[int], Any]
    _: KW_ONLY
    inputs: Any = None
    outputs: Any = None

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

    def exact(self) -> Result:
        chances = self._chances(list(self._rows))
        wrong = [
            row for row, chance in zip(self._rows, chances, strict=True) if not self.settings.accepts(chance)
        ]
        fidelity, rows = min(1.0, *chances), plural(len(chances), "row")
        if not wrong:
            return Result("pass", f"all {rows} are right.", fidelity=fidelity)
        reason = f"the circuit gets {len(wrong):,} of {rows} wrong."
        return Result("bug", reason, fidelity=fidelity, explain=lambda: self._explain(wrong))

    def aim(self) -> Aim | None:
        if self._readout.clbits:
            return None
        return aim_at_table(self._rows, self._inputs, self._wires, self.case.program.outputs)

    def runs(self) -> int:
        is_dynamic = as_one_sequence(self.case.steps) is None
        return (
            len(self._rows)
            if is_dynamic
            else 1 + (4000 + 20 * len(self._rows) >> self.case.program.num_qubits)
        )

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
        index = sum((value >> place & 1) << qubit for place, qubit in enumerate(self._inputs))
        return State.basis(index, self.case.program.num_qubits)

    def _chances(self, values: Sequence[int]) -> list[float]:
        """Return the probability of the right output for each of these inputs."""
        case, wanted = self.case, [self._rows[value] for value in values]
        sequence = as_one_sequence(case.steps)
        starts = [case.program.inputs[qubit] for qubit in self._inputs]
        try:
            if sequence is not None and not self._readout.clbits:
                rows = SparseRows(
                    values, starts, sorted(touched_wires([sequence]).union(starts, self._wires))
                )
                rows.run(sequence)
                return rows.probabilities(wanted, self._wires).tolist()
        except Unfit:
            pass
        if len(values) * count_gates(case.steps) > MAX_ROW_STEPS:
            raise LimitError(
                f"This circuit must be simulated row by row, and {len(values):,} rows times its "
                f"{count_gates(case.steps):,} instructions pass the limit of {MAX_ROW_STEPS:,}."
            )
        return [self._results(value)[output] for value, output in zip(values, wanted, strict=True)]

    def _results(self, value: int, smallest_rival: float | None = None) -> dict[int, float]:
        def read(branches: list[Branch]) -> dict[int, float]:
            return probabilities(branches, self._readout, [self._rows[value]], smallest_rival)

        return self.case.simulate(
            read,
            self._wires,
            initial=self._initial(value),
            kept_clbits=self._readout.clbits.values(),
            is_along_z=True,
        )

    def _explain(self, wrong: list[int]) -> Iterator[Clue]:
        for value in wrong[:4]:
            wanted, results = self._rows[value], self._results(value, 0.05)
            rival = max(results, key=lambda output: (output != wanted, results[output]))
            kind = (
                "scattered row"
                if rival == wanted
                else "wrong row"
                if results[rival] > 1 - 1e-9
                else "unsure row"
            )
            bits = {"expected": bitstring(wanted, self._width), "got": bitstring(rival, self._width)}
            yield Clue(kind, input=bitstring(value, len(self._inputs)), chance=results[rival], **bits)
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
        for part in ("the outputs", "the inputs", "the inputs and outputs"):
            other = copy.copy(self)
            if "inputs" in part:
                other._inputs = self._inputs[::-1]
            if "outputs" in part:
                other._readout = Readout(dict(enumerate(reversed(self._wires))), {})
            if all(all(map(self.settings.accepts, other._chances(list(self._rows)[:n]))) for n in (4, None)):
                yield Clue("reversed part", what="every row is right", part=part)
                return


def _pairs(table: Mapping[Any, Any] | Callable[[int], Any], inputs: int) -> list[tuple[Any, Any]]:
    count = len(table) if isinstance(table, Mapping) else 2**inputs
    if count > MAX_ROWS:
        raise LimitError(
            f"The truth table has {count:,} rows; the limit is {MAX_ROWS:,}. Give a mapping of chosen rows."
        )
    if isinstance(table, Mapping):
        return list(table.items())
    return [(value, table(value)) for value in range(count)]


def _size(outputs: Sequence[Any]) -> tuple[int | None, int]:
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


def _integer(given: Any, width: int, role: str) -> int:
    if isinstance(given, str) and len(bits := bits_of(given) or "") == width:
        return int(bits, 2)
    if isinstance(given, (numbers.Integral, np.bool_)) and 0 <= int(given) < 2**width:
        return int(given)
    raise UsageError(
        f"The truth table's {role}, {shown(given)}, does not fit {plural(width, 'qubit')}. Give an integer"
        f" from 0 to {2**width - 1} (reduce it modulo {2**width} if it should wrap), or a bitstring of that"
        " length."
    )
