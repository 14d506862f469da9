"""Checking what the caller asked for, and building the optimiser that does it."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from isingcore import UsageError
from isingcore.internal.errors import unknown, whole_number
from qtcs._cover.cim import propose_with_cim
from qtcs._cover.exact import Exact
from qtcs._cover.search import Propose, Search
from qtcs._cover.solve import Optimiser, Searcher
from qtcs._incidence import Ints
from qtcs._qaoa import statevector
from qtcs._qaoa.proposers import RampQaoa
from qtcs._suite import Suite

if TYPE_CHECKING:
    from qtcs._qaoa.circuits import SamplerDevice

METHODS = ("qaoa", "qaoa-paper", "cim", "greedy", "exact")
MAX_SHOTS = 100_000
MAX_LAYERS = 100

_QAOA = ("qaoa", "qaoa-paper")
_APPLIES_TO = {
    "max_qubits": (*_QAOA, "cim"),
    "num_layers": _QAOA,
    "shots": _QAOA,
    "sampler": _QAOA,
    "pass_manager": _QAOA,
    "num_clusters": ("qaoa-paper",),
}
_MAX_SPINS = 62  # A state is a signed 64-bit integer.


@dataclass(frozen=True, kw_only=True)
class OptimiserSettings:
    """The settings that `select` and `pareto_front` share. None stands for the method's default."""

    method: str = "qaoa"
    seed: int = 0
    max_steps: int | None = None
    max_qubits: int | None = None
    num_layers: int | None = None
    shots: int | None = None
    num_clusters: int | None = None
    sampler: Any = None
    pass_manager: Any = None
    on_step: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        for name, methods in _APPLIES_TO.items():
            if getattr(self, name) is not None and self.method not in methods:
                raise UsageError(
                    f"{name} has no effect on method={self.method!r}. Leave it out, "
                    f"or choose one of {', '.join(methods)}."
                )
        if self.pass_manager is not None and self.sampler is None:
            raise UsageError("pass_manager prepares circuits for a sampler. Pass sampler too.")
        for name, low, high in [
            ("seed", 0, math.inf),
            ("max_steps", 0, math.inf),
            ("max_qubits", 2, _MAX_SPINS if self.method == "cim" else math.inf),
            ("num_layers", 1, MAX_LAYERS),
            ("shots", 1, MAX_SHOTS),
            ("num_clusters", 1, math.inf),
        ]:
            if name == "seed" or getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least=low, most=high))
        if self.method in _QAOA and self.max_qubits is not None:
            statevector.check_fits(self.max_qubits)

    def device(self) -> "SamplerDevice | None":
        if self.sampler is None:
            return None
        from qtcs._qaoa.circuits import SamplerDevice

        return SamplerDevice(self.sampler, self.pass_manager)

    def optimiser(self) -> Optimiser:
        """The optimiser of "qaoa", "cim" or "exact"."""
        if self.method == "exact":
            return Exact(self.max_steps)
        if self.method == "cim":
            return self.searcher(propose_with_cim, max_qubits=12, max_steps=5000)
        qaoa = RampQaoa(num_layers=self.num_layers or 4, shots=self.shots or 64, device=self.device())
        if self.sampler is not None:  # Circuits grow deep with their width, and each step is one job.
            return self.searcher(qaoa, max_qubits=6, max_steps=50)
        return self.searcher(qaoa, max_qubits=12, max_steps=5000)

    def searcher(self, propose: Propose, *, max_qubits: int, max_steps: int) -> Searcher:
        """Search with `propose`; the two caps are the defaults for what the caller left open."""
        search = Search(
            propose=propose,
            max_qubits=self.max_qubits or max_qubits,
            rng=np.random.default_rng(self.seed),
            on_step=self.on_step,
        )
        return Searcher(search, max_steps if self.max_steps is None else self.max_steps)


def resolve_budget(budget: Any, total_cost: float) -> float:
    """Return `budget` in cost units; None is no limit."""
    if budget is None:
        return math.inf
    value = math.nan
    if isinstance(budget, str):
        text = budget.strip()
        try:
            value = float(text[:-1]) / 100 * total_cost if text.endswith("%") else float(text)
        except ValueError:
            value = math.nan
    elif isinstance(budget, Real) and not isinstance(budget, bool):
        value = float(budget)
    if not value >= 0:
        raise UsageError(
            f"budget={budget!r} is not a budget. Give a cost of at least 0, in the unit of the suite's "
            'costs, or a share of its total cost such as "25%".'
        )
    return value


def required_positions(suite: Suite, required: Iterable[Hashable]) -> Ints:
    if not isinstance(suite, Suite):
        raise UsageError(f"Expected a qtcs.Suite, not {type(suite).__name__}. Suite.load(path) reads a file.")
    if isinstance(required, str | bytes) or not isinstance(required, Iterable):
        raise UsageError(f"required must be a list of test ids, such as [{required!r}].")
    positions = {test: position for position, test in enumerate(suite.ids)}
    found = set()
    for test in required:
        if not isinstance(test, Hashable) or test not in positions:
            examples = f" Its ids look like {suite.ids[0]!r}." if len(suite) else ""
            raise UsageError(f"The required test {test!r} is not in the suite.{examples}")
        found.add(positions[test])
    return np.array(sorted(found), np.int64)
