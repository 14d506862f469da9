"""Our methods, and the same search with something classical in QAOA's place."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qtcs._cover.solve import Optimiser
from qtcs._incidence import Ints
from qtcs._qaoa.hamiltonian import Hamiltonian
from qtcs._qaoa.statevector import standardised
from qtcs._settings import OptimiserSettings

SHOTS = 64
ANNEALING_MOVES = 400
DETERMINISTIC = ("greedy", "exact", "no-search")


def uniform(hamiltonian: Hamiltonian, rng: np.random.Generator) -> Ints:
    return rng.integers(1 << hamiltonian.num_qubits, size=SHOTS)


def lowest(hamiltonian: Hamiltonian, rng: np.random.Generator) -> Ints:
    """Read the best states straight from the table that simulating QAOA has to build anyway."""
    table = hamiltonian.table()
    return np.sort(np.argpartition(table, min(SHOTS, len(table)) - 1)[:SHOTS])


def annealing(hamiltonian: Hamiltonian, rng: np.random.Generator) -> Ints:
    """Simulated annealing on the same table as QAOA, which is no QUBO. Returns the last states it visited."""
    energies, _ = standardised(hamiltonian.table())
    flips = 1 << rng.integers(hamiltonian.num_qubits, size=ANNEALING_MOVES)
    allowances = np.geomspace(1, 0.01, ANNEALING_MOVES) * rng.standard_exponential(ANNEALING_MOVES)
    states = [int(rng.integers(len(energies)))]
    for flip, allowance in zip(flips.tolist(), allowances.tolist(), strict=True):
        state = states[-1]
        if energies.item(state ^ flip) - energies.item(state) < allowance:
            states.append(state ^ flip)
    return np.array(states[-SHOTS:])


PROPOSERS = {"uniform": uniform, "annealing": annealing, "lowest": lowest}


@dataclass(frozen=True, kw_only=True)
class Control(OptimiserSettings):
    control: str

    def optimiser(self) -> Optimiser:
        return self.searcher(PROPOSERS[self.control], max_qubits=12, max_steps=5000)


def settings_for(method: str, **settings: Any) -> OptimiserSettings:
    if method in PROPOSERS:
        return Control(control=method, **settings)
    if method == "no-search":
        return OptimiserSettings(**settings | {"max_steps": 0})
    return OptimiserSettings(method=method, **settings)


def seeds_for(method: str, runs: int) -> range:
    return range(1 if method in DETERMINISTIC else runs)
