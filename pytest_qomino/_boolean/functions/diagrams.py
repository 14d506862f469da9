"""Boolean functions as OxiDD's binary decision diagrams. They stay small for sums and comparisons."""

import contextlib
import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from oxidd.bdd import BDDFunction, BDDManager
from oxidd.util import BooleanOperator, DDMemoryError

from pytest_qomino._boolean.functions.algebra import Algebra, TooLarge
from pytest_qomino._core.limits import MAX_DIAGRAM_NODES

_MAX_VARIABLES = 10_000  # The library recurses once for each.
_MAX_NODES_IN_ONE = 2**16  # A function that gets this far is nearly always on its way to any size.
_VISITS_FOR_A_NODE = 24
_CACHE_ENTRIES = 2**19
_WEIGH_EVERY = 7
_UNCOUNTED_NODES = 2**17  # Room for the library's quick count to lag behind.
_TOO_LARGE = "its decision diagrams grow too large"


class Diagrams(Algebra):
    """`order` has the input's bits from the root down.

    The first `num_results` results of measurements come above them, where a condition on one costs a single
    node. Any others come below.

    The budget counts every node that was ever made. It ends well before the library would collect garbage,
    which it does in a thread of its own, so that nothing depends on timing.

    These diagrams have no complement edges. With them, OxiDD 0.13 takes exponential time on some small sums.
    """

    def __init__(
        self, order: Sequence[int], max_nodes: int = MAX_DIAGRAM_NODES, num_results: int = 0
    ) -> None:
        super().__init__()
        width = len(order)
        order = [*reversed(range(width, min(width + num_results, _MAX_VARIABLES))), *order]
        self._manager = BDDManager(max_nodes * 3 // 2, _CACHE_ENTRIES, 1)
        self._manager.add_vars(len(order))
        self._variables = list(order)  # By level.
        self._levels = sorted(range(len(order)), key=order.__getitem__)  # By variable.
        self.true, self.false = self._manager.true(), self._manager.false()
        self.inputs = [self._manager.var(level) for level in self._levels[:width]]
        self._max_nodes, self._num_watched, self._visits = max_nodes, 0, 0
        self._random = random.Random(0)

    def negated(self, function: Any) -> BDDFunction:
        return ~function

    def choice(self, condition: Any, if_true: Any, if_false: Any) -> BDDFunction:
        return condition.ite(if_true, if_false)

    def watched(self, function: Any) -> BDDFunction:
        self._num_watched += 1
        size = function.node_count() if self._num_watched % _WEIGH_EVERY == 0 else 0
        self._visits += size * _WEIGH_EVERY
        if (
            size > _MAX_NODES_IN_ONE
            or self._visits > _VISITS_FOR_A_NODE * self._max_nodes
            or self._has_too_many_nodes()
            or self._manager.gc_count()
        ):
            raise TooLarge(_TOO_LARGE)
        return function

    def _has_too_many_nodes(self) -> bool:
        """The exact count visits every level, so it is only taken near the limit."""
        is_near = self._manager.approx_num_inner_nodes() + _UNCOUNTED_NODES > self._max_nodes
        return is_near and self._manager.num_inner_nodes() > self._max_nodes

    def depth(self, function: Any) -> int:
        level = function.node_level()
        return 0 if level is None else len(self._levels) - level

    def count(self, function: Any) -> int:
        """Return at how many points `function` holds."""
        return function.sat_count(len(self._levels))

    def points(self, function: Any) -> list[int]:
        """Return every input on which `function` holds. They had better be few."""
        found = []
        partial = [(function, 0, 0)]
        while partial:
            rest, level, bits = partial.pop()
            if level == len(self._levels):
                found.append(bits)
                continue
            if_one, if_zero = rest.cofactors() if rest.node_level() == level else (rest, rest)
            if if_one.satisfiable():
                partial.append((if_one, level + 1, bits | 1 << self._variables[level]))
            if if_zero.satisfiable():
                partial.append((if_zero, level + 1, bits))
        return found

    def steered(self, columns: Sequence[int], num_rows: int, function: Any) -> list[int]:
        """Return columns of inputs on which `function` holds. A bit is changed only where it must be."""
        steered = list(columns)
        rows_at = {function: (1 << num_rows) - 1}
        for level, variable in enumerate(self._variables[: len(columns)]):
            for node in [node for node in rows_at if node.node_level() == level]:
                rows, (if_one, if_zero) = rows_at.pop(node), node.cofactors()
                if not if_zero.satisfiable():
                    steered[variable] |= rows
                elif not if_one.satisfiable():
                    steered[variable] &= ~rows
                ones = rows & steered[variable]
                for child, part in ((if_one, ones), (if_zero, rows ^ ones)):
                    if part:
                        rows_at[child] = rows_at.get(child, 0) | part
        return steered

    def _new_result(self, measurement: Hashable) -> BDDFunction:
        level, variable = len(self._levels), len(self.inputs) + self.num_results
        if variable < level:
            return self._manager.var(self._levels[variable])
        if level >= _MAX_VARIABLES:
            raise TooLarge(f"its inputs and measurements are over {_MAX_VARIABLES:,} bits")
        self._manager.add_vars(1)
        self._levels.append(level)
        self._variables.append(level)
        return self._manager.var(level)

    def _cube(self, variables: Iterable[int], assignment: int) -> BDDFunction:
        manager, cube = self._manager, self._manager.true()
        for level in sorted((self._levels[variable] for variable in variables), reverse=True):
            is_one = assignment >> self._variables[level] & 1
            cube &= manager.var(level) if is_one else manager.not_var(level)
        return cube

    def _fixed(self, function: Any, variables: Sequence[int], bit: int) -> BDDFunction:
        return function.apply_exists(
            BooleanOperator.AND, self._cube(variables, -bit), self._cube(variables, -1)
        )

    def _any_assignment(self, function: Any) -> int:
        assignment = self._random.getrandbits(len(self._levels))
        for variable, value in zip(self._variables, function.pick_cube(), strict=True):
            if value is not None and value != assignment >> variable & 1:
                assignment ^= 1 << variable
        return assignment

    def _values(self, functions: Iterable[Any], assignment: int) -> list[bool]:
        point = self._cube(range(len(self._levels)), assignment)
        return [function != self.false and (point & function).satisfiable() for function in functions]


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """Raise `TooLarge` where a single operation on diagrams runs out of nodes."""
    try:
        yield
    except DDMemoryError:
        raise TooLarge(_TOO_LARGE) from None
