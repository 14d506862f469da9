"""Random narrow questions of each kind, each with a test of its answer that knows only the slow twin.

A new kind of question needs one function here, under `@asking`. A new engine needs nothing.
"""

import random
from typing import NamedTuple

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import RZGate, SGate, XGate, ZGate
from qiskit.quantum_info import Pauli, Statevector

from pytest_qomino._check import Check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._core.settings import Settings
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import steps_of
from pytest_qomino._questions.agreement import OnlyRotationsAreMissing, Tolerance
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.codes import UnseenFaults
from pytest_qomino._questions.functions import ComputesFunction, RightOnSome
from pytest_qomino._questions.hamiltonians import Commutes, HasOrder, IsExponential
from pytest_qomino._questions.parities import BrokenFlows, OddParities
from pytest_qomino._questions.processes import Outputs, Process, SameProcess
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import (
    Amplitudes,
    FidelityByResult,
    Means,
    Probabilities,
    ReducedState,
    StateIs,
)
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed, State
from tests.codes.test_distance import random_model, true_distance
from tests.twins import arithmetic, boolean, hamiltonian_cases
from tests.twins.twin import CLBITS, Generator, embedded, reduced

ASKING = {}
TOLERANCE = Tolerance(1e-6)
CONSTRUCTS = [["gate"], ["gate"], ["gate"] * 3 + ["measure", "reset", "if_test"], None]


def asking(kind):
    def register(function):
        ASKING[kind] = function
        return function

    return register


class Sample(NamedTuple):
    """A program, and what the twin makes of a density matrix: one for each value of the clbits."""

    program: Program
    outputs: object

    @property
    def width(self):
        return self.program.num_qubits


def sample(seed, *, fault=None):
    """By its seed it is Clifford or not, and gates alone, measured, or with every construct."""
    generator = Generator(random.Random(seed), clifford=seed % 3 == 0)
    if kinds := CONSTRUCTS[seed % 4]:
        generator.kinds = lambda depth: ["gate"] if depth else kinds
    maps = [generator.block(2, depth=0 if kinds else 1)]
    if fault is not None:
        generator.circuit.append(fault, [seed % generator.width])
        maps.append(generator.channel([fault.to_matrix()], [seed % generator.width]))
    maps.append(generator.block(3, depth=0 if kinds else 1))
    generator.circuit.id(range(generator.width))  # So that no measurement is a final one.

    def outputs(density):
        state = {0: density}
        for step in maps:
            state = step(state)
        return state

    return Sample(read_program(generator.circuit, Binding(generator.parameters), "The circuit"), outputs)


class Ending(NamedTuple):
    """A run from a product state, with the twin's end of it, and some of its wires."""

    run: Run
    by_clbits: dict
    wires: list
    width: int

    def density(self, clbits=None):
        whole = sum(self.by_clbits.values()) if clbits is None else self.by_clbits[clbits]
        return reduced(whole, self.wires, self.width)


def ending(seed, *, may_select=True):
    one, draw = sample(seed), random.Random(-seed)
    label = "".join(draw.choices("001+r", k=one.width))
    vector = Statevector.from_label(label).data
    by_clbits, given = one.outputs(np.outer(vector, vector.conj())), {}
    wires = draw.sample(range(one.width), draw.randint(1, one.width))
    others = sorted(set(range(one.width)).difference(wires))
    if may_select and others and seed % 5 == 0:
        lowering = embedded([[0, 1], [0, 0]], others[:1], one.width)
        selected = {clbits: lowering @ density @ lowering.T for clbits, density in by_clbits.items()}
        if (chance := np.trace(sum(selected.values())).real) > 1e-3:
            by_clbits, given = (
                {clbits: density / chance for clbits, density in selected.items()},
                {others[0]: 1},
            )
    start = Placed(state_of_label(label), range(one.width))
    return Ending(Run(start, steps_of(one.program.body), one.program, given), by_clbits, wires, one.width)


def close(value):
    return pytest.approx(value, abs=1e-7)


def refuse_wrong_agreement(found, infidelity):
    assert found.holds == (infidelity <= TOLERANCE.infidelity)
    assert found.fidelity is None or found.fidelity == close(1 - infidelity)


@asking(StateIs)
def state_is(seed):
    if seed % 4 == 0:  # Against gates, from zeros.
        one, reference = sample(seed, fault=[None, SGate(), XGate()][seed // 4 % 3]), sample(seed)
        zeros = np.diag(np.eye(2**one.width)[0])
        fidelity = np.trace(one.outputs(zeros)[0] @ reference.outputs(zeros)[0]).real
        run = Run(
            Placed(State.basis(0, one.width), range(one.width)), steps_of(one.program.body), one.program
        )
        gates = QuantumCircuit.from_instructions(
            reference.program.body.data, qubits=reference.program.body.qubits
        )
        expected = Placed(State.from_circuit(gates, is_users=True), range(one.width))
    else:
        end = ending(seed)
        vector = np.linalg.eigh(end.density())[1][:, -1]
        if seed % 2:
            vector = Statevector.from_label("+0r1"[: len(end.wires)]).data
        run, expected = end.run, Placed(State.from_vector(vector), end.wires)
        fidelity = (vector.conj() @ end.density() @ vector).real
    return StateIs(run, expected, TOLERANCE), lambda found: refuse_wrong_agreement(found, 1 - fidelity)


@asking(FidelityByResult)
def fidelity_by_result(seed):
    end = ending(seed)
    label = "0+1r"[: len(end.wires)]
    vector = Statevector.from_label(label).data

    def test(found):
        for clbits in end.by_clbits:
            probability, fidelity = found.get(clbits, (0, 0))
            assert probability == close(np.trace(end.density(clbits)).real)
            assert probability * fidelity == close((vector.conj() @ end.density(clbits) @ vector).real)

    return FidelityByResult(end.run, Placed(state_of_label(label), end.wires), range(CLBITS)), test


@asking(Amplitudes)
def amplitudes(seed):
    end = ending(seed)

    def test(found):
        table = np.hstack([state.rows(end.wires) for state in found.states])
        assert table @ table.conj().T == close(end.density())

    return Amplitudes(end.run, end.wires), test


@asking(ReducedState)
def reduced_state(seed):
    end = ending(seed)

    def test(table):
        assert table @ table.conj().T == close(end.density())

    return ReducedState(end.run, end.wires), test


@asking(Means)
def means(seed):
    end, draw = ending(seed), random.Random(seed)
    places = [draw.sample(range(len(end.wires)), min(size, len(end.wires))) for size in (1, 2, 1)[seed % 3 :]]
    letters = [{place: draw.choice("XYZZ") for place in some} for some in places]

    def test(found):
        labels = [
            "".join(one.get(place, "I") for place in reversed(range(len(end.wires)))) for one in letters
        ]
        assert found == close([np.trace(end.density() @ Pauli(label).to_matrix()).real for label in labels])

    return Means(end.run, [{end.wires[place]: one[place] for place in one} for one in letters]), test


def chances_of(by_clbits, wires, width):
    """Of the outcomes that are made of `wires`, and then clbit 0."""
    chances = np.zeros((2, 2 ** len(wires)))
    for clbits, density in by_clbits.items():
        chances[clbits & 1] += reduced(density, wires, width).diagonal().real
    return chances.ravel()


@asking(Probabilities)
def probabilities(seed):
    end = ending(seed)
    chances = chances_of(end.by_clbits, end.wires, end.width)
    named = None if seed % 5 == 1 else [seed % len(chances)]

    def test(found):
        assert found == close({outcome: chances[outcome] for outcome in found})
        if named is None:
            assert sum(found.values()) == close(1)
            return
        assert named[0] in found
        rival = np.delete(chances, named).max()
        assert rival < 0.11 or max(found[outcome] for outcome in found if outcome not in named) == close(
            rival
        )

    return Probabilities(end.run, Readout(dict(enumerate(end.wires)), {len(end.wires): 0}), named, 0.1), test


@asking(MapsBits)
def maps_bits(seed):
    one, draw = sample(seed), random.Random(seed)
    starts, ends = (draw.sample(range(one.width), draw.randint(1, one.width)) for _ in range(2))
    readout = Readout(dict(enumerate(ends)), {len(ends): 0} if 0 in one.program.written else {})
    rows, wanted = {}, []
    for value in range(2 ** len(starts)):
        index = sum((value >> place & 1) << wire for place, wire in enumerate(starts))
        chances = chances_of(one.outputs(np.diag(np.eye(2**one.width)[index])), ends, one.width)
        rows[value] = int(chances.argmax()) if draw.random() < 0.8 else draw.randrange(2**readout.width)
        wanted.append(chances[rows[value]])

    def test(found):
        assert found == close(wanted)

    steps = steps_of(one.program.body)
    return MapsBits(program=one.program, steps=steps, starts=starts, readout=readout, rows=rows), test


def process_of(one, clbits):
    return Process.of(one.program, range(one.width), range(one.width), clbits, [])


def largest_difference(one, other, densities):
    gaps = [0.0]
    for density in densities:
        first, second = one.outputs(density), other.outputs(density)
        gaps += [
            np.abs(first.get(bits, 0) - second.get(bits, 0)).max() for bits in first.keys() | second.keys()
        ]
    return max(gaps)


@asking(SameProcess)
def same_process(seed):
    one, reference = sample(seed, fault=[None, None, XGate(), ZGate(), SGate()][seed % 5]), sample(seed)
    clbits = sorted(reference.program.written)

    def test(found):
        units = np.eye(4**one.width).reshape(-1, 2**one.width, 2**one.width)
        difference = largest_difference(one, reference, units)
        assert difference < 0.01 if found.holds else difference > 1e-9
        if found.witness is not None and found.witness.terms and not found.witness.words:
            terms = found.witness.terms.items()
            vector = sum(amplitude * Statevector.from_label(label).data for label, amplitude in terms)
            assert largest_difference(one, reference, [np.outer(vector, vector.conj())]) > 1e-9

    return SameProcess(process_of(one, clbits), process_of(reference, clbits), TOLERANCE), test


@asking(OnlyRotationsAreMissing)
def only_rotations_are_missing(seed):
    one = sample(seed, fault=XGate() if seed % 5 == 0 else None)
    reference = sample(seed, fault=RZGate(1e-4))
    clbits = sorted(reference.program.written)

    def test(found):
        units = np.eye(4**one.width).reshape(-1, 2**one.width, 2**one.width)
        assert found.holds
        assert largest_difference(one, reference, units) < 0.01

    tolerance = Tolerance(1e-11, forgivable=0.01)
    comparison = SameProcess(process_of(one, clbits), process_of(reference, clbits), tolerance)
    return OnlyRotationsAreMissing(comparison), test


@asking(Outputs)
def outputs(seed):
    one = sample(seed)
    size, process = 2**one.width, process_of(one, range(CLBITS))

    def test(branches):
        action, vector = (
            process.action_in(branches, np.eye(size)),
            np.exp(1j * np.arange(size) ** 2) / size**0.5,
        )
        for clbits, density in one.outputs(np.outer(vector, vector.conj())).items():
            table = vector @ action[clbits][0] if clbits in action else np.zeros((size, 1))
            assert table @ table.conj().T == close(density)

    return Outputs(process), test


def hamiltonian_question(draw, seed):
    case = hamiltonian_cases.drawn(draw, seed)
    assertion = Check.read(case.circuit, case.expected, None, None, None, Settings(**case.settings)).assertion

    def test(found):
        assert assertion.worded(found).passed == case.is_right

    return assertion.question(), test


@asking(HasOrder)
def has_order(seed):
    return hamiltonian_question(hamiltonian_cases.order_case, seed)


@asking(IsExponential)
def is_exponential(seed):
    return hamiltonian_question(hamiltonian_cases.distance_case, seed)


@asking(Commutes)
def commutes(seed):
    return hamiltonian_question(hamiltonian_cases.conservation_case, seed)


@asking(OddParities)
def odd_parities(seed):
    end = ending(seed)
    chances = chances_of(end.by_clbits, end.wires, end.width)

    def test(found):
        assert found == close([sum(chance for bits, chance in enumerate(chances) if bits.bit_count() % 2)])

    return OddParities(end.run, [Flow({}, dict.fromkeys(end.wires, "Z"), [0])]), test


@asking(BrokenFlows)
def broken_flows(seed):
    one, draw = sample(seed), random.Random(seed)
    wire, before = draw.randrange(one.width), draw.choice("XZ")
    flows = [Flow({wire: before}, {wire: after}, clbits) for after in "XYZ" for clbits in ([], [0])]

    def chance_to_break(flow):
        """Each sign that goes in must come out, and an even mix of the inputs with that sign shows it."""
        first, last = (embedded(Pauli(side[wire]).to_matrix(), [wire], one.width) for side in flow[:2])
        outputs = one.outputs(first / len(first)).items()
        mean = sum((-1) ** (bits & len(flow.clbits)) * np.trace(last @ part).real for bits, part in outputs)
        return (1 - mean) / 2

    def test(found):
        for flow, worst in zip(flows, found, strict=True):
            average = chance_to_break(flow)
            assert worst > 1e-6 if average > 1e-6 else worst < 1e-4

    return BrokenFlows(process_of(one, range(CLBITS)), flows, TOLERANCE), test


@asking(UnseenFaults)
def unseen_faults(seed):
    model, distance = random_model(seed), 2 + seed % 4

    def test(found):
        fewest = true_distance(model)
        assert (found is None) == (fewest is None or fewest >= distance)
        assert found is None or fewest <= len(found.symptoms) < distance

    return UnseenFaults(model, distance), test


@asking(ComputesFunction)
def computes_function(seed):
    return boolean.asked(seed)


@asking(RightOnSome)
def right_on_some(seed):
    task = boolean.asked(seed)[0].task

    def test(is_right):
        assert arithmetic.case(seed).is_right in (None, is_right)

    return RightOnSome(task, list(filter(task.specification.admits, range(32)))), test
