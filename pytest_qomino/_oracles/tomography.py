"""Show a mixed state in counts: measure each qubit along X, Y or Z, and judge each distribution."""

from collections.abc import Mapping, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import HGate, SXGate

from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner

_TURNS = {"X": HGate(), "Y": SXGate()}
_IMPOSSIBLE = 1e-12


def word_of(index: int, alphabet: str, width: int) -> str:
    """Return the word with that number. Its rightmost letter is the lowest digit, and that of place 0."""
    return "".join(alphabet[index // len(alphabet) ** place % len(alphabet)] for place in range(width))[::-1]


def turn_to(axes: str) -> QuantumCircuit:
    """Return the gates after which Z measures along `axes`."""
    circuit = QuantumCircuit(len(axes))
    for place, axis in enumerate(reversed(axes)):
        if axis in _TURNS:
            circuit.append(_TURNS[axis], [place])
    return circuit


def chances_along(table: np.ndarray, axes: str) -> np.ndarray:
    """Return the probability of each outcome, for a table with a row for each basis state."""
    for higher, axis in enumerate(axes):
        if axis in _TURNS:
            table = _TURNS[axis].to_matrix() @ table.reshape(2**higher, 2, -1)
    return (np.abs(table.reshape(2 ** len(axes), -1)) ** 2).sum(axis=1)


def judge_distribution(
    runner: Runner,
    experiment: Experiment,
    readout: Readout,
    chances: Mapping[int, float] | Sequence[float],
    num_checks: int,
) -> Result:
    """Judge one of `num_checks` distributions."""
    pairs = chances.items() if isinstance(chances, Mapping) else enumerate(chances)
    possible = {outcome: chance for outcome, chance in pairs if chance > _IMPOSSIBLE}
    rule = DistributionRule(possible, readout, runner.settings)
    rule.bug_level /= num_checks
    return rule.on_device(runner, runner.compile(experiment, is_along_z=True))
