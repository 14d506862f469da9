"""Questions about the end of one run."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import MAX_DENSITY_QUBITS_BY_MEANS
from pytest_qomino._diagnosis.branches import Chance
from pytest_qomino._exact.chances import Chances
from pytest_qomino._exact.cones import ANY, AXES, Axes
from pytest_qomino._exact.entries import factor_of, narrowest, table_of
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.outcomes import Readout, every_probability, probabilities
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import Step
from pytest_qomino._questions.agreement import Agreement, Comparing, Mixture, Tolerance, Written
from pytest_qomino._questions.runs import AboutTheEnd, V
from pytest_qomino._states.state import Placed, fidelity_of


@dataclass(frozen=True, eq=False)
class _AboutAState(AboutTheEnd[V]):
    expected: Placed

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys(self.expected.wires, ANY)

    @property
    def later_steps(self) -> Sequence[Step]:
        return self.expected.gates

    @cached_property
    def num_amplitudes(self) -> int:
        return sum(len(vector) for vector, _ in [*self.run.start.vectors, *self.expected.vectors])


@dataclass(frozen=True, eq=False)
class StateIs(Comparing, _AboutAState[Agreement]):
    """Is the fidelity <expected|rho|expected> high enough? All other wires are discarded."""

    tolerance: Tolerance
    written: Written | None = None

    def read(self, branches: list[Branch], max_passes: float) -> Agreement:
        states = [branch.state for branch in branches]
        fidelity = fidelity_of(states, self.expected)
        if not self.tolerance.accepts(fidelity):
            return Agreement(holds=False, fidelity=fidelity, mixture=Mixture(states, self.run.is_whole))
        wrong_phase = None
        if self.tolerance.checks_phase:
            refuse_mixture(states)
            self.expected.project(states[0])
            wrong_phase = self.tolerance.wrong_phase(states[0].zero_amplitude())
        return Agreement(holds=wrong_phase is None, fidelity=fidelity, wrong_phase=wrong_phase)


@dataclass(frozen=True, eq=False)
class FidelityByResult(_AboutAState[dict[int, Chance]]):
    """For each value of the clbits `results`, how likely is it, and how near is the state then?"""

    results: Sequence[int]

    @property
    def clbits(self) -> Collection[int]:
        return self.results

    def read(self, branches: list[Branch], max_passes: float) -> dict[int, Chance]:
        groups: dict[int, list[Simulator]] = defaultdict(list)
        for branch in branches:
            groups[branch.memory.clbits].append(branch.state)
        chances = {}
        for clbits, states in groups.items():
            probability = sum(state.weight() for state in states)
            chances[clbits] = Chance(probability, fidelity_of(states, self.expected) / probability)
        return chances


@dataclass(frozen=True, eq=False)
class Amplitudes(AboutTheEnd[Mixture]):
    """What are the statevectors whose mixture is the state of the wires `ends`?"""

    ends: Sequence[int]

    needs_amplitudes: ClassVar[bool] = True

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys(self.ends, ANY)

    def read(self, branches: list[Branch], max_passes: float) -> Mixture:
        return Mixture([branch.state for branch in branches], self.run.is_whole)


@dataclass(frozen=True, eq=False)
class ReducedState(AboutTheEnd[np.ndarray]):
    """What is a table T, such that T times its adjoint is the density matrix of the wires `ends`?"""

    ends: Sequence[int]

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys(self.ends, ANY)

    def count_passes(self, *, has_amplitudes: bool) -> int:
        if has_amplitudes:
            return 1
        if len(self.ends) > MAX_DENSITY_QUBITS_BY_MEANS:
            raise Unfit(f"a density matrix of over {MAX_DENSITY_QUBITS_BY_MEANS} qubits takes a statevector")
        return int(4 ** len(self.ends))

    def read(self, branches: list[Branch], max_passes: float) -> np.ndarray:
        states = [branch.state for branch in branches]
        if states[0].has_amplitudes:
            return narrowest(table_of(states, self.ends))
        terms = []
        for letters in itertools.product("IXYZ", repeat=len(self.ends)):
            paulis = {wire: letter for wire, letter in zip(self.ends, letters, strict=True) if letter != "I"}
            terms.append(("".join(reversed(letters)), sum(state.pauli_mean(paulis) for state in states)))
        return factor_of(SparsePauliOp.from_list(terms).to_matrix() / 2 ** len(self.ends))


@dataclass(frozen=True, eq=False)
class Probabilities(AboutTheEnd[Chances]):
    """How likely is each of the `named` outcomes? With None, each outcome that can come.

    The answer may hold others too. With `smallest_rival`, it holds one that is at least that likely, if
    there is one: the strongest, unless there are too many to list.
    """

    readout: Readout
    named: Collection[int] | None
    smallest_rival: float | None = None

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys(self.readout.wires.values(), AXES["Z"])

    @property
    def clbits(self) -> Collection[int]:
        return self.readout.clbits.values()

    def count_passes(self, *, has_amplitudes: bool) -> int:
        if has_amplitudes:
            return 1
        num_bits = len(self.readout.wires)
        num_named = 1 if self.named is None else max(1, len(self.named))
        return 2 * min(num_bits * num_named, 2 << num_bits)  # Two for each prefix of an outcome.

    def read(self, branches: list[Branch], max_passes: float) -> Chances:
        max_steps = max_passes / 2
        if self.named is None:
            return every_probability(branches, self.readout, max_steps)
        return probabilities(branches, self.readout, self.named, self.smallest_rival, max_steps)


@dataclass(frozen=True, eq=False)
class Means(AboutTheEnd[list[float]]):
    """What is the mean of each Pauli string, given as letters by wire?"""

    strings: Sequence[Mapping[int, str]]

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        if len(self.strings) == 1:
            return {wire: AXES[letter] for wire, letter in self.strings[0].items()}
        return dict.fromkeys(sorted(set().union(*self.strings)), ANY)

    def count_passes(self, *, has_amplitudes: bool) -> int:
        return len(self.strings)

    def read(self, branches: list[Branch], max_passes: float) -> list[float]:
        by_branch = [branch.state.pauli_means(self.strings) for branch in branches]
        return [sum(means) for means in zip(*by_branch, strict=True)]


def refuse_mixture(states: Sequence[Simulator]) -> None:
    """Raise unless `states` are one state, which can have a global phase."""
    if len(states) == 1:
        return
    if not states[0].has_amplitudes:
        raise Unfit("only a statevector can tell whether its branches have one global phase")
    raise UsageError("A circuit that ends in a mixture has no global phase. Use global_phase='ignore'.")
