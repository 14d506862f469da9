"""The state of a circuit on every basis input at once.

On a basis input, an arithmetic circuit is nearly classical at each moment. So most wires hold a Boolean
function of the input. The others form small clusters, with a statevector for each of a few cases. A qubit in
the Fourier basis would have too many cases, and has an `Angle`. The rest is one phase.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_qomino._boolean.circuits.matrices import Permutation, array_of, matrix_of, sources_of
from pytest_qomino._boolean.circuits.moves import Move
from pytest_qomino._boolean.circuits.transitions import (
    CLASSICAL,
    MAX_COMBINATIONS,
    CaseStates,
    Combination,
    Entangled,
    transition,
)
from pytest_qomino._boolean.functions.algebra import Algebra, Function
from pytest_qomino._boolean.functions.angles import BITS, TICK, TURN, Angle, radians_of, ticks_of
from pytest_qomino._boolean.functions.words import Arithmetic
from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_CLUSTER_AMPLITUDES

_PROJECTORS = (matrix_of(np.diag([1, 0])).entries, matrix_of(np.diag([0, 1])).entries)
_X = matrix_of(PAULIS["X"])
_ANGLE_BITS_IN_CASES = 4
_MAX_ROUTED_WIRES = 3
_ROUNDINGS_IN_AN_ANGLE = 16


@dataclass(eq=False)
class Cluster:
    """Wires that hold one of `states`. On each input just one of `conditions` holds, and says which."""

    wires: tuple[int, ...]
    states: CaseStates
    conditions: list[Function]
    angle: Angle | None = None

    def chances(self, wires: Sequence[int]) -> np.ndarray:
        """Return for each case the chance of each value of some of its wires. The first is the lowest bit."""
        chances = np.abs(self.states.vectors).reshape(-1, *[2] * len(self.wires)) ** 2
        axes = [1 + self.wires.index(wire) for wire in reversed(wires)]
        chances = np.moveaxis(chances, axes, range(1, 1 + len(wires)))
        return chances.reshape(len(chances), 2 ** len(wires), -1).sum(axis=2)


class Machine:
    """It starts with these functions on some wires and 0 on all others. Only inputs in `domain` count.

    Attributes:
        clusters: The cluster of each wire that is not classical.
        loss: A bound on the norm of all that was rounded away, on any superposition of the inputs.
        records: For each measurement and reset, where it gives 1 for certain, and where either result.
    """

    def __init__(
        self, algebra: Algebra, start: Mapping[int, Function], domain: Function, tolerance: float
    ) -> None:
        self.algebra, self.domain, self._tolerance = algebra, domain, tolerance
        self._bits = dict(start)
        # Of the variable that each qubit began with. They follow the qubits through swaps.
        self._depths: dict[int, int | None] = {wire: algebra.depth(one) for wire, one in start.items()}
        self.clusters: dict[int, Cluster] = {}
        self.phase, self.loss = Angle(algebra), 0.0
        self.records: dict[tuple[int, ...], tuple[Function, Function]] = {}

    def bit(self, wire: int) -> Function:
        """Return the value of a wire that is in no cluster."""
        return self._bits.get(wire, self.algebra.false)

    def is_possible(self, condition: Function) -> bool:
        """Tell whether a condition holds on any input that counts."""
        false = self.algebra.false
        return condition != false and (self.domain is self.algebra.true or condition & self.domain != false)

    def apply(self, move: Move, where: Function) -> None:
        """Apply a gate on the inputs where a condition holds."""
        algebra, matrix, wires = self.algebra, move.matrix, move.wires
        superposed = [wire for wire in move.controls if not self._is_made_classical(wire)]
        if move.controls:
            classical = [self.bit(wire) for wire in move.controls if wire not in superposed]
            where = algebra.watched(algebra.all_of([where, *classical]))
        if where == algebra.false:
            return
        if matrix.permutation is not None and not superposed and self.clusters.keys().isdisjoint(wires):
            self._permute(matrix.permutation, wires, where)
        elif where is algebra.true and not superposed:
            self._transit({matrix.entries: where}, wires)
        else:
            entries = _controlled(matrix.entries, len(superposed))
            self._transit({None: algebra.negated(where), entries: where}, (*superposed, *wires))
        if 1 < len(wires) <= _MAX_ROUTED_WIRES and not move.controls:
            depths = [self._depths.get(wires[source]) for source in sources_of(matrix.entries)]
            self._depths.update(zip(wires, depths, strict=True))

    def firing(self, move: Move) -> Function | None:
        """Return where the classical controls of a gate let it act. None if it has none."""
        controls = [*move.controls, *(move.wires[place] for place in move.matrix.controls)]
        bits = [self.bit(wire) for wire in controls if wire not in self.clusters]
        return self.algebra.all_of(bits) if bits else None

    def measure(self, wire: int, where: Function, measurement: tuple[int, ...]) -> Function:
        """Return the result, where a condition holds. One that may be either is a variable of its own."""
        algebra = self.algebra
        if wire not in self.clusters:
            self.records[measurement] = (self.bit(wire) & where, algebra.false)
            return self.bit(wire)
        self.drop_angles([wire])
        cluster, ones, evens = self.clusters[wire], algebra.false, algebra.false
        for condition, chances in zip(cluster.conditions, cluster.chances([wire]), strict=True):
            if not self.is_possible(condition := condition & where):
                continue
            zero, one = np.sqrt(chances).tolist()
            if (error := min(zero, one, abs(zero - one))) > self._tolerance:
                raise Unfit("a measurement or reset gives one result more often than the other")
            self.loss += error
            if error == zero:
                ones ^= condition
            elif error != one:
                evens ^= condition
        self.records[measurement] = (ones, evens)
        result = ones if evens == algebra.false else ones ^ (evens & algebra.result(measurement))
        if_zero, if_one = _PROJECTORS
        self._transit({None: algebra.negated(where), if_zero: where ^ result, if_one: result}, (wire,))
        self._is_made_classical(wire)
        return result

    def reset(self, wire: int, where: Function, measurement: tuple[int, ...]) -> None:
        self.apply(Move(_X, (wire,), (), 0), self.measure(wire, where, measurement) & where)

    def drop_angles(self, wires: Iterable[int]) -> None:
        """Turn the angles of these wires into cases."""
        for wire in wires:
            cluster = self.clusters.get(wire)
            if cluster is not None and cluster.angle is not None and not self._is_angle_dropped(cluster):
                raise Entangled

    def _permute(self, permutation: Permutation, wires: Sequence[int], where: Function) -> None:
        algebra, bits = self.algebra, [self.bit(wire) for wire in wires]
        for product, ticks in permutation.phases:
            self._add_phase(algebra.all_of([where, *(bits[place] for place in product)]), ticks, wires)
        for place, products in permutation.outputs:
            value = algebra.false
            for product in products:
                value ^= algebra.all_of([bits[factor] for factor in product])
            if where is not algebra.true:
                value = algebra.choice(where, value, bits[place])
            self._bits[wires[place]] = algebra.stored(value)
        for place, ticks in permutation.later_phases:
            self._add_phase(algebra.all_of([where, self.bit(wires[place])]), ticks, wires)
        self.loss += permutation.error

    def _add_phase(self, where: Function, ticks: int, wires: Sequence[int]) -> None:
        depths = [depth for depth in map(self._depths.get, wires) if depth is not None]
        self.phase.add(where, ticks, min(depths, default=None))

    def _transit(self, matrices: Mapping[bytes | None, Function], wires: Sequence[int]) -> None:
        """Apply each matrix where its condition holds."""
        clusters = list(dict.fromkeys([self._cluster_of(wire) for wire in wires]))
        all_wires = [wire for cluster in clusters for wire in cluster.wires]
        combinations = self._combinations([list(matrices.values()), *(one.conditions for one in clusters)])
        if len(combinations) << len(all_wires) > MAX_CLUSTER_AMPLITUDES:
            raise Entangled
        places, states = tuple(map(all_wires.index, wires)), tuple([one.states for one in clusters])
        found = transition(tuple(matrices), places, states, tuple(combinations), self._tolerance)
        if found is None:
            if not any(one.angle is not None and self._is_angle_dropped(one) for one in clusters):
                raise Entangled
            self._transit(matrices, wires)
            return
        algebra, conditions = self.algebra, list(combinations.values())

        def in_any(numbers: Sequence[int]) -> Function:
            if len(numbers) == len(conditions):
                return algebra.true
            return algebra.watched(algebra.one_of([conditions[number] for number in numbers]))

        self.loss += found.error
        self.phase.constant += found.phase
        for ticks, numbers in found.more_phases:
            self._add_phase(in_any(numbers), ticks, wires)
        for factor in found.factors:
            on = tuple([all_wires[place] for place in factor.places])
            if factor.states is CLASSICAL:
                self._set_bit(on[0], in_any(factor.cases[1]))
                continue
            angle = None
            if factor.states.has_angle:
                kept = None if factor.angle_from is None else clusters[factor.angle_from].angle
                angle = kept or Angle(algebra)
                for ticks, numbers in factor.turns:
                    angle.add(in_any(numbers), ticks)
            cluster = Cluster(on, factor.states, [in_any(case) for case in factor.cases], angle)
            self.clusters.update(dict.fromkeys(on, cluster))

    def _cluster_of(self, wire: int) -> Cluster:
        if wire in self.clusters:
            return self.clusters[wire]
        return Cluster((wire,), CLASSICAL, [self.algebra.negated(self.bit(wire)), self.bit(wire)])

    def _set_bit(self, wire: int, value: Function) -> None:
        self.clusters.pop(wire, None)
        self._bits[wire] = self.algebra.stored(value)

    def _combinations(self, choices: Sequence[Sequence[Function]]) -> dict[Combination, Function]:
        """Return the ways to take one condition from each choice that hold together on some input."""
        true, false = self.algebra.true, self.algebra.false
        found: dict[Combination, Function] = {(): true}
        for conditions in choices:
            found = {
                (*earlier, case): both
                for earlier, so_far in found.items()
                for case, condition in enumerate(conditions)
                if (both := condition if so_far is true else so_far & condition) != false
            }
            if len(found) > MAX_COMBINATIONS:
                raise Entangled
        if self.domain is true:
            return found
        return {cases: condition for cases, condition in found.items() if self.is_possible(condition)}

    def _is_made_classical(self, wire: int) -> bool:
        """Take the phases off a wire that is 0 or 1 in each case. Return whether it is classical now."""
        cluster = self.clusters.get(wire)
        if cluster is None:
            return True
        vectors = cluster.states.vectors
        strays = np.abs(vectors).min(axis=1)
        if len(cluster.wires) > 1 or cluster.angle is not None or strays.max() > self._tolerance:
            return False
        self.make_classical(cluster, [wire])
        return True

    def make_classical(self, cluster: Cluster, wires: Sequence[int]) -> None:
        """Round some wires of a cluster without an angle to their likeliest bits. Any others are lost."""
        chances, vectors = cluster.chances(wires), cluster.states.vectors
        values = chances.argmax(axis=1).tolist()
        for place, wire in enumerate(wires):
            ones = [one for one, value in zip(cluster.conditions, values, strict=True) if value >> place & 1]
            self._set_bit(wire, self.algebra.one_of(ones))
        if len(wires) == len(cluster.wires):
            for condition, vector in zip(cluster.conditions, vectors, strict=True):
                self.phase.add(condition, ticks_of(float(np.angle(vector[np.abs(vector).argmax()]))))
        strays = np.sort(chances, axis=1)[:, :-1].sum()
        self.loss += math.asin(min(1.0, math.sqrt(strays))) + TICK

    def _is_angle_dropped(self, cluster: Cluster) -> bool:
        """Give the cluster cases in place of its angle, if that has few values. Return whether it has."""
        algebra, angle = self.algebra, cluster.angle
        assert angle is not None
        word, step = angle.word(), TURN >> _ANGLE_BITS_IN_CASES
        offset = algebra.values(word, algebra.any_point(self.domain))
        word = angle.shifted(word, step // 2 - offset)
        low, high = word[: BITS - _ANGLE_BITS_IN_CASES], word[BITS - _ANGLE_BITS_IN_CASES :]
        arithmetic, rest = Arithmetic(algebra), [*low, algebra.false]
        least, most = (
            find(rest, self.domain)[0] - step // 2 for find in (arithmetic.least, arithmetic.largest)
        )
        error = (most - least) / 4 * TICK  # Of each amplitude, from the middle of the two.
        if error > _ROUNDINGS_IN_AN_ANGLE * self._tolerance:
            return False
        cases = self._combinations([cluster.conditions, *([algebra.negated(bit), bit] for bit in high)])
        poles, vectors = cluster.states.vectors, []
        for pole, *bits in cases:
            steps = sum(bit << place for place, bit in enumerate(bits))
            radians = radians_of(offset + steps * step + (least + most) // 2)
            vectors.append((poles[pole] + np.exp(1j * radians) * poles[1 - pole]) / 2**0.5)
        self.loss += error * math.sqrt(2 * len(cases))
        cluster.states, cluster.conditions = CaseStates.of(np.array(vectors)), list(cases.values())
        cluster.angle = None
        return True


def _controlled(entries: bytes, num_controls: int) -> bytes:
    if not num_controls:
        return entries
    array = array_of(entries)
    if (len(array) << num_controls) ** 2 > MAX_CLUSTER_AMPLITUDES:
        raise Entangled
    whole = np.eye(len(array) << num_controls, dtype=complex)
    whole[-len(array) :, -len(array) :] = array
    return whole.tobytes()
