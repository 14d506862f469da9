"""Read an order off the failed check's own question: from what each bit does, or from the gates.

Nothing here is proof. `search.py` puts each order to the exact check.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pytest_qomino._boolean.sampling import sample
from pytest_qomino._circuits.program import Program
from pytest_qomino._equivalence.normal_form import NormalForm
from pytest_qomino._exact.chances import Chances, as_outcomes
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.past import clbit_wire
from pytest_qomino._exact.steps import Step, only_gates, touched_wires
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Means, Probabilities, StateIs
from pytest_qomino._states.state import Party, Placed, State
from pytest_qomino._suspects.order.matching import matches
from pytest_qomino._suspects.order.reordering import Reordering, as_moves, at_the_end, throughout

_MAX_ROWS = 24
_SAME_GATES = 1e-3


class PauliMeans:
    """The means of Paulis on single `wires` and on pairs of them, at the end of a run."""

    def __init__(self, run: Run, wires: Sequence[int], letters: str) -> None:
        self._run, self.wires, self._letters = run, wires, letters

    @cached_property
    def singles(self) -> np.ndarray:
        strings = [{wire: letter} for wire in self.wires for letter in self._letters]
        return np.reshape(ask(Means(self._run, strings)).value, (len(self.wires), -1))

    def pairs(self) -> np.ndarray:
        wires, letters = self.wires, self._letters
        both = list(itertools.combinations(range(len(wires)), 2))
        strings = [{wires[a]: letter, wires[b]: letter} for a, b in both for letter in letters]
        table = np.zeros((len(wires), len(wires), len(letters)))
        table[tuple(zip(*both, strict=True))] = np.reshape(
            ask(Means(self._run, strings)).value, (len(both), -1)
        )
        return table + table.transpose(1, 0, 2)


class Outcomes:
    """The same along Z, from the probabilities of all outcomes."""

    def __init__(self, chances: Chances, wires: Sequence[int]) -> None:
        self.wires, self._weights = wires, chances.probabilities
        self._outcomes = as_outcomes(chances, len(wires))

    def _signs(self, place: int) -> np.ndarray:
        return 1 - 2 * (self._outcomes >> place & 1).astype(np.int8)

    @cached_property
    def singles(self) -> np.ndarray:
        return np.array([[self._signs(place) @ self._weights] for place in range(len(self.wires))])

    def pairs(self) -> np.ndarray:
        signs = np.array([self._signs(place) for place in range(len(self.wires))])
        table = np.array([signs @ (row * self._weights) for row in signs])
        np.fill_diagonal(table, 0)
        return table[..., None]


class GatesMet:
    """The same for the qubits of a circuit, by the gates that they meet. Swaps only move a qubit."""

    def __init__(self, steps: Sequence[Step], starts: Sequence[int]) -> None:
        spares = sorted(touched_wires(steps).difference(starts))
        self._form, self._width = NormalForm(only_gates(steps), [*starts, *spares]), len(starts)
        self.starts = starts
        ends = {label: wire for wire, label in self._form.label_on.items()}
        self.wires = [ends[label] for label in range(len(starts))]

    @cached_property
    def singles(self) -> np.ndarray:
        runs, turns = self._form.runs[: self._width], self._form.turns
        return np.array(
            [
                [sum(run.weight for run in own), len(own), *np.abs(turn[0]), abs(np.trace(turn))]
                for own, turn in zip(runs, turns, strict=False)
            ]
        )

    def pairs(self) -> np.ndarray:
        table = np.zeros((len(self._form.runs), len(self._form.runs), 2))
        for label, runs in enumerate(self._form.runs):
            for turn, run in enumerate(runs):
                for partner, node in run.nodes.items():
                    table[label, partner] += node.strength, turn
        return table[: self._width, : self._width]


Side = PauliMeans | Outcomes | GatesMet


def _paired(wanted: Side, actual: Side, tolerance: float) -> Iterator[list[int]]:
    return matches(wanted.singles, actual.singles, lambda: (wanted.pairs(), actual.pairs()), tolerance)


class Evidence:
    """`tolerance` is how far the mean of a Pauli may be off in a circuit that passes.

    Attributes:
        rules_out_any: Whether `by_results` has shown that no order will do.
        is_of_one_bitstring: Whether it has found that just one is expected.
        has_gates: Whether `by_gates` has found gates on both sides.
    """

    def __init__(self, question: object, program: Program, tolerance: float) -> None:
        self._question, self._program, self._tolerance = question, program, tolerance
        self.rules_out_any = self.is_of_one_bitstring = self.has_gates = False

    def by_results(self) -> Iterator[Reordering]:
        """Yield the orders in which each bit does what is expected of it. It may raise `LimitError`."""
        question = self._question
        if isinstance(question, StateIs):
            wires = question.expected.wires
            yield from self._at_the_end(
                PauliMeans(Run(question.expected, []), wires, "XYZ"), PauliMeans(question.run, wires, "XYZ")
            )
        elif isinstance(question, Probabilities):
            yield from self._of_outcomes(question)
        elif isinstance(question, SameProcess) and isinstance(question.expected, Process):
            yield from self._of_processes(question, question.expected)
        elif isinstance(question, MapsBits):
            values = random.Random(0).sample(list(question.rows), min(_MAX_ROWS, len(question.rows)))
            rows = [(question.run_of(value), question.rows[value]) for value in values]
            yield from self._of_rows(rows, question.readout)
        elif isinstance(question, ComputesFunction) and not (task := question.task).specification.garbage:
            specification, rows = task.specification, []
            for bits in sample(task, _MAX_ROWS)[0]:
                start = Placed(State.basis(specification.start(bits), len(task.starts)), task.starts)
                rows.append((Run(start, task.steps, self._program), specification.output(bits)))
            yield from self._of_rows(rows, Readout.of_wires(task.ends))

    def by_gates(self) -> Iterator[Reordering]:
        """Yield the orders in which each qubit meets the gates of a reference. It may raise `Unfit`."""
        question, program = self._question, self._program
        if isinstance(question, SameProcess) and isinstance(question.expected, Process):
            own, other = question.actual, question.expected
            actual = GatesMet(own.steps, [*own.starts, *own.ancillas])
            wanted = GatesMet(other.steps, [*other.starts, *other.ancillas])
            read_from = dict(zip(other.output_wires, own.output_wires, strict=True))
        elif isinstance(question, StateIs) and question.expected.state.is_given_as_gates:
            qubits = sorted(program.qubits_ending_on(question.expected.wires))
            actual = GatesMet(question.run.all_steps, [program.inputs[qubit] for qubit in qubits])
            wanted = GatesMet(question.expected.gates, question.expected.wires)
            read_from = {wire: wire for wire in question.expected.wires}
        else:
            return

        def ends(places: Sequence[int]) -> dict[int, int]:
            pairs = zip(wanted.wires, places, strict=True)
            return {read_from[wire]: actual.wires[place] for wire, place in pairs if wire in read_from}

        self.has_gates = True
        yield from at_the_end(ends(range(len(wanted.wires))), program)
        # A transpiler changes the one-qubit gates and the turns, but seldom how strongly two qubits meet.
        by_strength = matches(
            wanted.singles[:, :1],
            actual.singles[:, :1],
            lambda: (wanted.pairs()[..., :1], actual.pairs()[..., :1]),
            _SAME_GATES,
        )
        for places in itertools.chain(_paired(wanted, actual, _SAME_GATES), by_strength):
            if not isinstance(question, SameProcess):
                yield from at_the_end(ends(places), program)
            elif as_moves(ends(places)):
                yield from throughout(ends(places), program)
            elif starts := as_moves(_by_wire(places, actual.starts)):
                yield Reordering(starts=starts)

    def _at_the_end(self, wanted: Side, actual: Side) -> Iterator[Reordering]:
        """One bitstring is a reordering of any other with as many ones, so that says little."""
        self.is_of_one_bitstring = is_bitstring = bool((np.abs(wanted.singles[:, -1]) > 1 - 1e-6).all())
        self.rules_out_any = fits = False
        for places in _paired(wanted, actual, self._tolerance):
            fits = True
            if not is_bitstring or sum(place != found for place, found in enumerate(places)) == 2:
                for one in at_the_end(_by_wire(places, actual.wires), self._program):
                    yield replace(one, is_conclusive=not is_bitstring)
        self.rules_out_any = not fits

    def _of_outcomes(self, question: Probabilities) -> Iterator[Reordering]:
        named, wires = question.named, question.readout.all_wires
        actual: Side = PauliMeans(question.run, wires, "Z")
        if not isinstance(named, Chances):
            return
        if question.readout.clbits:
            actual = Outcomes(ask(replace(question, named=None, smallest_rival=None)).value, wires)
        yield from self._at_the_end(Outcomes(named, wires), actual)

    def _of_processes(self, question: SameProcess, expected: Process) -> Iterator[Reordering]:
        """An input that gives each qubit a state of its own shows where it ends.

        One that gives all the same state ends alike, in some order, wherever the qubits start.
        """
        own, program, width = question.actual, self._program, len(expected.starts)
        ends, letters = own.output_wires, "Z" if own.finals else "XYZ"
        spares = sorted(own.wires.difference(ends, program.outputs))

        def sides(state: State) -> tuple[PauliMeans, PauliMeans]:
            wanted = PauliMeans(
                Run(Placed(state, expected.starts), expected.steps), expected.output_wires, letters
            )
            return wanted, PauliMeans(Run(Placed(state, own.starts), own.steps), [*ends, *spares], letters)

        if own.clbits:
            state = question.initial or _product(width, lambda place: place)
            yield from self._at_the_end(*(_all_clbits(side, state, own) for side in (expected, own)))
        if ends and question.initial is not None:
            yield from self._at_the_end(*sides(question.initial))
        elif ends:
            alike = sides(_product(width, lambda _: 0))
            if next(_paired(*alike, self._tolerance), None) is None:
                self.rules_out_any = self.rules_out_any or not own.clbits
                return
            yield from self._at_the_end(*sides(_product(width, lambda place: place)))
            self.rules_out_any = False
            for places in _paired(*alike, self._tolerance):
                yield from throughout(_by_wire(places, alike[1].wires), program)

    def _of_rows(self, rows: Sequence[tuple[Run, int]], readout: Readout) -> Iterator[Reordering]:
        """Each output bit has a column of values, over some basis inputs."""
        wires, columns = readout.all_wires, []
        for run, wanted in rows:
            chances = ask(Probabilities(run, readout, [wanted], smallest_rival=0.5)).value
            got = max(chances, key=chances.__getitem__)
            if got.bit_count() != wanted.bit_count():
                return
            columns.append([[value >> place & 1 for place in range(len(wires))] for value in (wanted, got)])
        table, none = np.transpose(columns, (1, 2, 0)), np.zeros((len(wires), len(wires), 1))
        for places in itertools.islice(matches(table[0], table[1], lambda: (none, none), 0), 1):
            yield from at_the_end(_by_wire(places, wires), self._program)


def _all_clbits(process: Process, state: State, own: Process) -> Outcomes:
    """Return the outcomes of `process`, as if they were read where those of `own` are."""
    count = len(process.clbits)
    readout = Readout(dict(enumerate(process.finals.values(), count)), dict(enumerate(process.clbits)))
    chances = ask(Probabilities(Run(Placed(state, process.starts), process.steps), readout, None)).value
    return Outcomes(chances, [*map(clbit_wire, own.clbits), *own.finals.values()])


def _product(width: int, seed_of: Callable[[int], int]) -> State:
    """Return a state with nothing special about it. Places with the same seed are alike."""
    parties = []
    for place in range(width):
        draw = random.Random(seed_of(place))
        tilt, turn = draw.uniform(0.2, 1.37), draw.uniform(0, math.tau)
        parties.append(Party((place,), np.array([math.cos(tilt), math.sin(tilt) * np.exp(1j * turn)])))
    return State(width, tuple(parties))


def _by_wire(places: Sequence[int], wires: Sequence[int]) -> Mapping[int, int]:
    return {wires[place]: wires[found] for place, found in enumerate(places)}
