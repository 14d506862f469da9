"""Does a circuit commute with an observable? Carry it through the gates, try an input, or use matrices."""

import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

from pytest_qomino._core.errors import LimitError, OverBudget, Unfit
from pytest_qomino._core.limits import MAX_CARRIED_TERMS, MAX_CARRYING_WORK, MAX_COMPARED_MATRIX_QUBITS
from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._exact.steps import touched_wires
from pytest_qomino._hamiltonians.carrying import Carried, Transfer, fused_transfers
from pytest_qomino._hamiltonians.conservation import Bounds, commutator_bounds, working_zeros
from pytest_qomino._hamiltonians.eigenstates import common_axes, heaviest_axes, label_of, mean_of
from pytest_qomino._hamiltonians.excitations import least_change
from pytest_qomino._hamiltonians.letters import least_commutator
from pytest_qomino._hamiltonians.sums import moved, one_norm, operator_of, wires_of
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.hamiltonians import Broken, Commutes, Conserved
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, inputs_of
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Means
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed

_GATE_COST, _TERM_COST = 20, 0.05  # The second is for each gate.
_START_OF_SEARCHES, _PATIENCE = 200_000, 5  # By then a right circuit has passed.
_SEARCH_WORK = MAX_CARRYING_WORK / 2
_ROUNDING_OF_A_MEAN = 1e-6
_CUTOFF = 1e-6  # As a share of what is allowed.
_ROUNDING = 2e-15  # As a share of the largest coefficient.
_FEW_TERMS, _GROWTH_IN_A_BLOCK = 1000, 8


class PauliPropagation(Engine[Commutes], answers=(Commutes,)):
    """It first keeps few terms, which is enough for a right circuit and for most wrong ones."""

    def cost(self, question: Commutes) -> float:
        num_terms = sum(len(observable.terms) for observable in question.observables)
        return 100 + len(question.gates.gates) * (_GATE_COST + _TERM_COST * num_terms)

    def answer(self, question: Commutes, budget: float) -> Answer[Broken | None]:
        transfers, zeros = _transfers_and_zeros(question)
        unsettled = []
        for which, observable in enumerate(question.observables):
            low, high = self._bounds(question, observable, transfers, zeros, budget)
            if low > observable.allowed:
                return Answer(Broken(which, low), "Pauli propagation")
            if high > observable.allowed:
                unsettled.append(
                    f"carried through the gates, it leaves the norm of the commutator between {low:.3g} and"
                    f" {high:.3g}, where {observable.allowed:.3g} is allowed"
                )
        if unsettled:
            raise Unfit(unsettled[0])
        return Answer(None, "Pauli propagation")

    def _bounds(
        self,
        question: Commutes,
        observable: Conserved,
        transfers: list[Transfer],
        zeros: list[int],
        budget: float,
    ) -> Bounds:
        (terms, allowed), placement = observable, question.placement
        cutoff = max(_CUTOFF * allowed, _ROUNDING * max(map(abs, terms.values())))
        low, high = 0.0, 2 * one_norm(terms.values())
        # A long sum in a long circuit takes its time though it never grows.
        max_work = MAX_CARRYING_WORK + _GROWTH_IN_A_BLOCK * self.cost(question)
        few = _FEW_TERMS + _GROWTH_IN_A_BLOCK * len(terms)
        work = 0.0
        for max_terms in (few, min(_GROWTH_IN_A_BLOCK * few, MAX_CARRIED_TERMS), MAX_CARRIED_TERMS):
            forward = Carried(moved(terms, placement.starts), cutoff, max_terms)
            backward = Carried(moved(terms, placement.ends), cutoff, max_terms)
            found = commutator_bounds(transfers, forward, backward, zeros, min(budget, max_work) - work)
            work += forward.work + backward.work
            if found is None:
                if budget < max_work:
                    raise OverBudget
                break
            low, high = max(low, found.low), min(high, found.high)
            if not low <= allowed < high:
                break
        return Bounds(low, high)


class FewAmplitudes(Engine[Commutes], answers=(Commutes,)):
    """It finds only bugs: a basis input with few particles that leaves its value."""

    def cost(self, question: Commutes) -> float | None:
        return _turn_of_search(question, rank=0)

    def answer(self, question: Commutes, budget: float) -> Answer[Broken | None]:
        transfers, zeros = _transfers_and_zeros(question)
        gates, work = [transfer.gate for transfer in transfers], _SEARCH_WORK / len(question.observables)
        for which, (terms, allowed) in enumerate(question.observables):
            if zeros or set((common_axes([terms]) or {}).values()) != {"Z"}:
                continue
            if (low := least_change(gates, terms, question.placement, allowed, work)) > allowed:
                return Answer(Broken(which, low), "few amplitudes")
        raise Unfit


class PauliLetters(Engine[Commutes], answers=(Commutes,)):
    """It finds only bugs: a letter that commutes with the observable before the gates, and not after."""

    def cost(self, question: Commutes) -> float | None:
        return _turn_of_search(question, rank=1)

    def answer(self, question: Commutes, budget: float) -> Answer[Broken | None]:
        transfers, zeros = _transfers_and_zeros(question)
        if zeros:
            raise Unfit
        work = _SEARCH_WORK / len(question.observables)
        for which, (terms, allowed) in enumerate(question.observables):
            if (low := least_commutator(transfers, terms, question.placement, allowed, work)) > allowed:
                return Answer(Broken(which, low), "Pauli propagation")
        raise Unfit


class ChangedMean(Engine[Commutes], answers=(Commutes,)):
    """One input on which the mean changes proves a bug. A simulator may follow it where strings spread."""

    def cost(self, question: Commutes) -> float | None:
        return _turn_of_search(question, rank=2)

    def answer(self, question: Commutes, budget: float) -> Answer[Broken | None]:
        starts, ends, num_inputs, _ = question.placement
        draw = random.Random(0)
        for is_random, (which, (terms, allowed)) in itertools.product(
            (False, True), enumerate(question.observables)
        ):
            axes = heaviest_axes(terms)
            bits = [
                draw.randrange(2) if is_random and place < num_inputs else 0 for place in range(len(starts))
            ]
            run = Run(Placed(state_of_label(label_of(axes, bits)), starts), [question.gates])
            strings = [letters_of(pauli) for pauli in moved(terms, ends)]
            try:
                means = ask(Means(run, strings), _SEARCH_WORK)
            except (OverBudget, LimitError):
                break
            change = abs(np.dot(means.value, list(terms.values())) - mean_of(terms, axes, bits))
            norm = float(change) - _ROUNDING_OF_A_MEAN * one_norm(terms.values())
            if norm > allowed:
                return Answer(Broken(which, norm), means.method)
        raise Unfit


class CommutatorMatrix(Engine[Commutes], answers=(Commutes,)):
    def cost(self, question: Commutes) -> float:
        places = _busy_places(question)
        if len(places) > MAX_COMPARED_MATRIX_QUBITS:
            raise Unfit(f"for a matrix, it has over {MAX_COMPARED_MATRIX_QUBITS} busy qubits")
        process = _process(question, places)
        num_entries = 2 ** (len(process.wires) + len(process.starts))
        products = len(question.observables) * (500 + num_entries * 2 ** len(places) / 1000)
        return process.cost(len(process.starts)) + products

    def answer(self, question: Commutes, budget: float) -> Answer[Broken | None]:
        places = _busy_places(question)
        process = _process(question, places)
        # By discarded output, output and input. The ancillas are the highest places, and start in 0.
        matrix = process.action(inputs_of(process, None))[0][0].transpose(2, 0, 1)
        size = matrix.shape[2]
        for which, (terms, allowed) in enumerate(question.observables):
            narrow = moved(terms, {place: index for index, place in enumerate(places)})
            observable = operator_of(narrow, len(places)).to_matrix()
            commutator = (observable @ matrix - matrix @ observable[:size, :size]).reshape(-1, size)
            if np.linalg.norm(commutator) <= allowed:
                continue
            norm = float(np.linalg.norm(commutator, axis=0).max())
            if norm <= allowed:
                norm = math.sqrt(np.linalg.eigvalsh(commutator.conj().T @ commutator)[-1])
            if norm > allowed:
                return Answer(Broken(which, norm), "matrix")
        return Answer(None, "matrix")


def _turn_of_search(question: Commutes, rank: int) -> float | None:
    """Return the cost of a search for a bug. They all wait for the same time, and then go by `rank`."""
    if not question.seeks_bugs:
        return None
    return _START_OF_SEARCHES + _PATIENCE * PauliPropagation().cost(question) + rank


def _transfers_and_zeros(question: Commutes) -> tuple[list[Transfer], list[int]]:
    """Return the gates, and the wires on which it matters that they start in 0."""
    if "transfers" not in question.cache:
        transfers, placement = fused_transfers(question.gates.gates), question.placement
        question.cache["transfers"] = transfers
        question.cache["zeros"] = working_zeros(transfers, placement.zeros, placement.ends)
    return question.cache["transfers"], question.cache["zeros"]


def _busy_places(question: Commutes) -> list[int]:
    """Return the places that a gate, an observable or a swap of wires concerns."""
    if "busy places" not in question.cache:
        touched = touched_wires([question.gates])
        observed = set(wires_of(pauli for observable in question.observables for pauli in observable.terms))
        pairs = enumerate(zip(question.placement.starts, question.placement.ends, strict=True))
        question.cache["busy places"] = [
            place for place, (start, end) in pairs if place in observed or start in touched or start != end
        ]
    return list(question.cache["busy places"])


def _process(question: Commutes, places: Sequence[int]) -> Process:
    starts, ends, num_inputs, _ = question.placement
    inputs = [starts[place] for place in places if place < num_inputs]
    return Process([question.gates], inputs, [ends[place] for place in places])
