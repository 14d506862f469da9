"""Compare two narrow processes through what they do to every input, or to one random input."""

from collections.abc import Iterator

import numpy as np

from pytest_qomino._core.bits import scattered
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_COMPARED_MATRIX_QUBITS
from pytest_qomino._core.message import bitstring
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._engines._processes import agreed
from pytest_qomino._exact.comparison import Comparison, random_state
from pytest_qomino._questions.agreement import FINEST_INFIDELITY, Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.processes import Channel, Process, SameProcess, inputs_of
from pytest_qomino._states.reading import vector_of_label

_RARE = 1e-6  # How seldom a direction has that much less than its share of a random state.
_MAX_TERMS = 64
_RANDOM = "a random input"
_DOUBT = "it rests on one random input, which hides an error less than once in a million"


class Matrices(Engine[SameProcess], answers=(SameProcess,)):
    def cost(self, question: SameProcess) -> float:
        processes, num_inputs = (question.actual, question.expected), question.num_inputs
        width = max(len(process.wires) for process in processes if isinstance(process, Process)) + num_inputs
        if num_inputs and width > 2 * MAX_COMPARED_MATRIX_QUBITS:
            raise Unfit(f"its matrix has over 2^{2 * MAX_COMPARED_MATRIX_QUBITS} entries")
        return sum(process.cost(num_inputs) for process in processes)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        method = "matrix" if question.num_inputs else "statevector"
        comparison = _compared(
            question.actual, question.expected, inputs_of(question.actual, question.initial)
        )
        if question.tolerance.infidelity < FINEST_INFIDELITY:
            if comparison.distance > question.tolerance.infidelity:
                return Answer(Agreement(holds=False), method)
            return Answer(agreed(question, 1.0), method)
        labels = list(_simple_labels(question.num_inputs))
        worst = comparison.worst(
            question.tolerance.infidelity,
            simple=(vector_of_label(label)[:, None] for label in labels),
            tries_pairs=isinstance(question.expected, Process) and question.expected.is_isometry,
        )
        if question.tolerance.accepts(worst.fidelity):
            return Answer(agreed(question, worst.fidelity), method)
        if worst.root.shape[1] > 1:
            witness = Witness({}, "an input that is entangled with other qubits")
        else:
            is_label = (label for label in labels if np.array_equal(vector_of_label(label), worst.root[:, 0]))
            label = next(is_label, None)
            witness = _witness_of(worst.root) if label is None else Witness({label: 1})
        return Answer(_tried(question, comparison, witness, worst.root), method)


class RandomInput(Engine[SameProcess], answers=(SameProcess,)):
    """What is left of one random input bounds the error on every input, unless by a rare chance."""

    samples = True

    def cost(self, question: SameProcess) -> float | None:
        if not question.num_inputs:
            return None
        return question.actual.cost(0) + question.expected.cost(0)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        size, tolerance = 2**question.num_inputs, question.tolerance
        actual, expected = question.actual, question.expected
        share = _RARE / size**2  # A fault may need two basis states, each with about 1 / size of the input.
        if question.undone is not None:  # Against the identity, what is left tells which inputs go wrong.
            actual = question.undone
            expected = Process([], range(len(actual.starts)), range(len(actual.ends)))
            share = _RARE / size
        random = random_state(size)[:, None]
        on_random = _compared(actual, expected, random)
        if on_random.distance <= share * tolerance.infidelity:
            return Answer(agreed(question, 1 - on_random.distance), "random input", _DOUBT)
        if tolerance.infidelity < min(FINEST_INFIDELITY, on_random.distance):
            return Answer(Agreement(holds=False), "statevector")
        found_on_random = _tried(question, on_random, _witness_of(random)._replace(words=_RANDOM), None)
        likely = _likely_witnesses(question, on_random, random)
        del on_random, random  # At the limit of width, each array takes a quarter of a gigabyte.
        for witness in likely:
            column = sum(vector_of_label(label) * amplitude for label, amplitude in witness.terms.items())
            found = _tried(question, _compared(actual, expected, np.reshape(column, (-1, 1))), witness, None)
            if not found.holds:
                return Answer(found, "statevector")
        if not found_on_random.holds:
            return Answer(found_on_random, "statevector")
        raise Unfit("the two are too close to tell apart by a few inputs")


def _compared(actual: Process, expected: Process | Channel, inputs: np.ndarray) -> Comparison:
    return Comparison(actual.action(inputs), expected.action(inputs))


def _simple_labels(width: int) -> Iterator[str]:
    if width:
        for letter in "0+r1":
            yield letter * width
    for letter, rest in ("+0", "+1", "r0"):
        for place in range(width):
            yield (rest * place + letter).ljust(width, rest)


def _likely_witnesses(question: SameProcess, on_random: Comparison, random: np.ndarray) -> list[Witness]:
    width = question.num_inputs
    if question.undone is None:
        return [Witness({letter * width: 1}) for letter in "0+1"]
    (residue,) = on_random.residues
    errors = (np.abs(residue.reshape(-1, len(random), residue.shape[3])) ** 2).sum(axis=(0, 2))
    most_hurt = bitstring(int(errors.argmax()), width)
    least_hurt = bitstring(int((errors / np.abs(random[:, 0]) ** 2).argmin()), width)
    if most_hurt == least_hurt:
        return [Witness({most_hurt: 1})]
    return [Witness({most_hurt: 1}), Witness(dict.fromkeys(sorted([most_hurt, least_hurt]), 0.5**0.5))]


def _witness_of(column: np.ndarray) -> Witness:
    sizes, width = np.abs(column[:, 0]), len(column).bit_length() - 1
    largest = np.flatnonzero(sizes > sizes.max() / 100)[:_MAX_TERMS]
    return Witness({bitstring(index, width): complex(column[index, 0]) for index in largest})


def _tried(
    question: SameProcess, comparison: Comparison, witness: Witness, root: np.ndarray | None
) -> Agreement:
    """Return whether the two agree on one input, with the evidence against it."""
    fidelity, clues = comparison.fidelity(root), _about_clbits(question.actual, comparison, root)
    holds = question.tolerance.accepts(fidelity)
    return Agreement(holds=holds, fidelity=fidelity, witness=witness, explain=clues.copy)


def _about_clbits(actual: Process, comparison: Comparison, root: np.ndarray | None) -> list[Clue]:
    """Return the values of the clbits whose probabilities differ most."""
    clbits = [*actual.clbits, *actual.finals]
    if not clbits:
        return []
    rows = []
    for chance in sorted(comparison.chances(root), key=lambda one: -abs(one.expected - one.actual))[:3]:
        if abs(chance.expected - chance.actual) > 1e-6:
            packed = chance.clbits | chance.finals << len(actual.clbits)
            rows.append(
                (bitstring(scattered(packed, clbits), max(clbits) + 1), chance.expected, chance.actual)
            )
    return [Clue("clbits", rows=rows) if rows else Clue("clbits agree")]
