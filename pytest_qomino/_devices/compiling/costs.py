"""What each qubit and link of a device costs a circuit, and which of them to keep away from."""

import bisect
import functools
import math

import numpy as np
import rustworkx
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.wiring import groups_of
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.targets import Link, live_links, out_of_service

_ONE_QUBIT_GATES = ("sx", "x", "u2", "u3", "u", "rx", "r", "h")
_READOUT_WEIGHT = 0.1  # A deep circuit uses a link about ten times for each time that it reads a qubit.
_POOR = 15  # A link is poor if, with its qubits, it costs this many times the median.
_SWAP_WEIGHT = 4  # Its three gates, and the harm of moving a neighbour out of its place.


class Costs:
    """Minus the logarithm of the fidelity of each `link`, and of each qubit's `gate` and `readout`.

    Each table has one more qubit at its end, which stands for none. It costs infinity, and so does the
    readout of a qubit that is out of service.
    """

    def __init__(self, errors: TargetErrors) -> None:
        target, qubits = errors.target, range(errors.target.num_qubits)

        def cost(name: str, on: tuple[int, ...]) -> float:
            return _cost(errors.of(CircuitInstruction(target.operation_from_name(name)), on).fidelity)

        names = [name for name in _ONE_QUBIT_GATES if name in target][:2]
        self.gate = np.array([*(max((cost(n, (q,)) for n in names), default=0) for q in qubits), np.inf])
        self.readout = np.array([*(_cost(1 - sum(errors.readout(q)) / 2) for q in qubits), np.inf])
        self.readout[list(out_of_service(target))] = np.inf
        self.link = np.full((len(self.gate),) * 2, np.inf)
        for name, table in live_links(target).items():
            for a, b in table:
                if math.isinf(self.readout[a] + self.readout[b]):
                    continue
                self.link[a, b] = self.link[b, a] = min(self.link[a, b], cost(name, (a, b)))
        self.degree = np.isfinite(self.link).sum(axis=1)
        own = self.gate + _READOUT_WEIGHT * self.readout
        self._whole = {
            (a, b): float(self.link[a, b] + own[a] + own[b])
            for a, b in np.argwhere(np.triu(np.isfinite(self.link))).tolist()
        }
        values = sorted(self._whole.values()) or [0.0]
        self._most = max(0.02, _POOR * values[len(values) // 2])

    def has_poor(self, links: list[Link]) -> bool:
        """Tell whether one of `links`, or of their qubits, is dead or nearly so."""
        return any(self._whole[min(link), max(link)] > self._most for link in links)

    def sound_links(self, width: int) -> list[Link]:
        """Return the links that are not poor, and the best of the others until `width` qubits are joined."""
        ranked = sorted(self._whole, key=self._whole.__getitem__)
        sound = sum(cost <= self._most for cost in self._whole.values())
        return self._island(ranked[: max(sound, self._enough(ranked, width))])

    def best_links(self, width: int, seed: int) -> list[Link]:
        """Return links from the best on until `width` qubits are joined, and a few more for loops and room.

        The router knows nothing of errors, so it has to be kept away from them. Each seed gives other links.
        """
        random = np.random.default_rng(seed)
        ranked = sorted(self._whole, key=lambda link: self._whole[link] * random.lognormal(0, 0.25))
        return self._island(ranked[: self._enough(ranked, width) + int(random.integers(0, 4))])

    @functools.cached_property
    def neighbours(self) -> np.ndarray:
        """For each qubit, those that it has its best links to."""
        return nearest(self.link, min(8, self.degree.max()))

    def with_swaps(self, links: list[Link]) -> np.ndarray:
        """Return a table like `link` for any two qubits, where swaps along `links` bring them together."""
        weights = np.zeros_like(self.link)
        for a, b in links:
            weights[a, b] = weights[b, a] = self._whole[a, b] + 1e-4
        graph = rustworkx.PyGraph.from_adjacency_matrix(weights)
        far = _SWAP_WEIGHT / 1.6 * rustworkx.floyd_warshall_numpy(graph, weight_fn=float)
        np.fill_diagonal(far, np.inf)
        return np.where(weights > 0, self.link, far)

    def _enough(self, ranked: list[Link], width: int) -> int:
        return bisect.bisect_left(range(len(ranked)), width, key=lambda n: len(self._members(ranked[:n])))

    def _members(self, links: list[Link]) -> list[int]:
        return max(groups_of(range(len(self.gate)), links), key=len)

    def _island(self, links: list[Link]) -> list[Link]:
        members = set(self._members(links))
        return [link for link in links if link[0] in members]


def nearest(link: np.ndarray, count: int) -> np.ndarray:
    """Return for each qubit the `count` cheapest to reach, made up with the one that stands for none."""
    found = np.argsort(link, axis=1, kind="stable")[:, : max(1, count)]
    return np.where(np.isfinite(np.take_along_axis(link, found, axis=1)), found, len(link) - 1)


def _cost(fidelity: float) -> float:
    return -math.log(max(fidelity, 1e-6))
