"""`TruthTable`."""

import copy
import inspect
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.outcomes import Readout, probabilities
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.sparse import SparseRows
from pytest_qomino._exact.steps import as_one_sequence, count_gates, touched_wires
from pytest_qomino._expectations.claim import Claim, ExactResult, Subject
from pytest_qomino._expectations.many_inputs import judge_inputs
from pytest_qomino._expectations.state import state_contest
from pytest_qomino._oracles.bench import Bench, Finding
from pytest_qomino._oracles.contest import Contest, bitstring
from pytest_qomino._states.reading import bits_of
from pytest_qomino._states.state import State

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
        outputs: Likewise. By default those that the circuit measures at its end, or else all.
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


class TruthTableClaim(Claim):
    """Every row's output has a probability of at least `min_fidelity`."""

    has_bitstring = True

    def __init__(self, subject: Subject, expected: TruthTable) -> None:
        subject.refuse_initial("TruthTable")
        if subject.qubits is not None:
            raise UsageError(
                "TruthTable names its own qubits. Leave qubits= out, and give inputs= and outputs=."
            )
        self._subject, program = subject, subject.program
        everything = range(program.num_qubits)
        self._inputs = program.qubits(everything if expected.inputs is None else expected.inputs, "inputs")
        if expected.outputs is None:
            self._wires = list(program.final_measurements.values() or program.outputs)
        else:
            self._wires = [program.outputs[qubit] for qubit in program.qubits(expected.outputs, "outputs")]
        if not self._inputs or not self._wires:
            raise UsageError("A TruthTable's inputs and outputs each need at least one qubit.")
        self._rows = _rows(expected.table, len(self._inputs), len(self._wires))

    def exact(self, settings: Settings) -> ExactResult:
        chances = self._chances(list(self._rows))
        wrong = [
            value for value, chance in zip(self._rows, chances, strict=True) if not settings.accepts(chance)
        ]
        fidelity = min(1.0, *chances)
        if not wrong:
            return ExactResult(
                passed=True, reason=f"all {plural(len(chances), 'row')} are right.", fidelity=fidelity
            )
        reason = f"the circuit gets {len(wrong):,} of {plural(len(chances), 'row')} wrong."

        def explain() -> Iterator[str]:
            yield from map(self._row_text, wrong[:4])
            yield from self._bit_order_hint(settings)

        return ExactResult(passed=False, reason=reason, fidelity=fidelity, explain=explain)

    def noisy(self, bench: Bench) -> Finding:
        values, qubits = list(self._rows), self._subject.program.qubits_ending_on(self._wires)

        def contest(index: int) -> Contest:
            value = values[index]
            expected = State.basis(self._rows[value], len(self._wires))
            label = f"the input {_both(value, len(self._inputs))}"
            return state_contest(
                self._subject, bench.settings, expected, self._wires, qubits, self._initial(value), label
            )

        return judge_inputs(bench, len(values), contest)

    def _initial(self, value: int) -> State:
        index = sum((value >> place & 1) << qubit for place, qubit in enumerate(self._inputs))
        return State.basis(index, self._subject.program.num_qubits)

    def _chances(self, values: Sequence[int]) -> list[float]:
        """Return the probability of the right output for each of these inputs."""
        subject, wanted = self._subject, [self._rows[value] for value in values]
        sequence = as_one_sequence(subject.steps)
        starts = [subject.program.inputs[qubit] for qubit in self._inputs]
        try:
            if sequence is not None:
                rows = SparseRows(
                    values, starts, sorted(touched_wires([sequence]).union(starts, self._wires))
                )
                rows.run(sequence)
                return rows.probabilities(wanted, self._wires).tolist()
        except Unfit:
            pass
        if len(values) * count_gates(subject.steps) > MAX_ROW_STEPS:
            raise LimitError(
                f"This circuit must be simulated row by row, and {len(values):,} rows times its "
                f"{count_gates(subject.steps):,} instructions pass the limit of {MAX_ROW_STEPS:,}."
            )
        return [self._outputs(value)[output] for value, output in zip(values, wanted, strict=True)]

    def _outputs(self, value: int, smallest_rival: float | None = None) -> dict[int, float]:
        def read(branches: list[Branch]) -> dict[int, float]:
            return probabilities(
                branches, Readout(dict(enumerate(self._wires)), {}), [self._rows[value]], smallest_rival
            )

        return self._subject.simulate(read, self._wires, initial=self._initial(value))

    def _row_text(self, value: int) -> str:
        width, wanted, outputs = len(self._wires), self._rows[value], self._outputs(value, 0.05)
        rival = max(outputs, key=lambda output: (output != wanted, outputs[output]))
        got = "many outputs" if rival == wanted else _both(rival, width)
        chance = (
            "" if rival == wanted or outputs[rival] > 1 - 1e-9 else f" with probability {outputs[rival]:.3g}"
        )
        return f"Input {_both(value, len(self._inputs))}: expected {_both(wanted, width)}, got {got}{chance}."

    def _bit_order_hint(self, settings: Settings) -> list[str]:
        for which in ("outputs", "inputs", "inputs and outputs"):
            other = copy.copy(self)
            other._inputs = self._inputs[:: -1 if "inputs" in which else 1]
            other._wires = self._wires[:: -1 if "outputs" in which else 1]
            if all(
                all(map(settings.accepts, other._chances(list(self._rows)[:count]))) for count in (4, None)
            ):
                return [
                    f"Hint: every row is right with the bit order of the {which} reversed. "
                    "The first qubit named is the lowest bit."
                ]
        return []


def _both(value: int, width: int) -> str:
    return f"{value} ({bitstring(value, width)})"


def _rows(table: Mapping[Any, Any] | Callable[[int], Any], inputs: int, outputs: int) -> dict[int, int]:
    count = len(table) if isinstance(table, Mapping) else 2**inputs
    if count > MAX_ROWS:
        raise LimitError(
            f"The truth table has {count:,} rows; the limit is {MAX_ROWS:,}. Give a mapping of chosen rows."
        )
    pairs = table.items() if isinstance(table, Mapping) else ((value, table(value)) for value in range(count))
    rows = {
        _integer(key, inputs, "input"): _integer(value, outputs, f"output for {key!r}")
        for key, value in pairs
    }
    if len(rows) < count:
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
