"""An order of operations that keeps few qubits in the statevector at once.

A qubit is *live* from its first gate until it is measured, reset or last used. Before and after that it is
one classical bit. So a chain of any length, a few gates deep, needs a statevector of a few qubits.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from pytest_qomino._devices.sampling.operations import (
    MAX_DECAY,
    Conditional,
    GateRun,
    Measure,
    Operation,
    Reset,
)

STEP_QUBITS = 4  # A matrix on this many costs little more to apply than one on two.
_NARROW = 6  # Up to this width a step's cost is all overhead.


class End(Operation):
    """The point after which a qubit is not used."""


RELEASES = (Measure, Reset, End)
_HEAVY = (GateRun, Conditional)  # These act on the statevector.


class Graph:
    """Operations, and for each the earlier ones that it must follow."""

    def __init__(self, operations: Sequence[Operation], *, ends: bool) -> None:
        last = {qubit: each for each in operations for qubit in each.qubits}
        open_ends = [End((qubit,)) for qubit, each in last.items() if ends and not isinstance(each, RELEASES)]
        self.operations = [*operations, *open_ends]
        self.before: list[list[int]] = []
        writer: dict[int, int] = {}  # By qubit, and by ~clbit.
        readers: dict[int, list[int]] = defaultdict(list)
        for index, each in enumerate(self.operations):
            before = {writer[q] for q in each.qubits if q in writer}
            for clbit in (*each.reads, *each.writes):
                before.update([writer[~clbit]] if ~clbit in writer else ())
            for clbit in each.reads:
                readers[clbit].append(index)
            for clbit in each.writes:
                before.update(readers.pop(clbit, ()))
                writer[~clbit] = index
            for qubit in each.qubits:
                writer[qubit] = index
            self.before.append(sorted(before - {index}))

    def narrow_order(self) -> list[int]:
        """Return an order that always heads for the release that wakes the fewest qubits."""
        cones, own, releases = self._cones()
        order: list[int] = []
        seen: set[int] = set()
        woken = live = 0

        def cost(qubit: int) -> tuple[bool, int, int]:
            cone = cones[releases[qubit][0]]
            new = (cone & ~woken).bit_count()
            return new > 1 and not cone & live, new, releases[qubit][0]

        while releases:
            qubit = min(releases, key=cost)
            index = releases[qubit].popleft()
            if not releases[qubit]:
                del releases[qubit]
            order += self._past(index, seen)
            live = (live | cones[index] & ~woken) & ~own[index]
            woken |= cones[index]
        order += [past for index in range(len(cones)) for past in self._past(index, seen)]
        rank: dict[int, int] = {}  # The way to one release passes others, which can come at once.
        for place, index in enumerate(order):
            is_release = isinstance(self.operations[index], RELEASES)
            rank[index] = max(map(rank.__getitem__, self.before[index]), default=-1) if is_release else place
        return sorted(order, key=rank.__getitem__)

    def _cones(self) -> tuple[list[int], list[int], dict[int, deque[int]]]:
        """Give each stretch of a qubit's life a bit. Return each past's, each one's own, and releases."""
        cones: list[int] = []
        owns: list[int] = []
        releases: dict[int, deque[int]] = {}
        stretch: dict[int, int] = {}
        count = 0
        for index, (each, before) in enumerate(zip(self.operations, self.before, strict=True)):
            own = 0
            if isinstance(each, RELEASES):
                own = stretch.pop(each.qubits[0], 0)
                releases.setdefault(each.qubits[0], deque()).append(index)
            else:
                for qubit in each.qubits:
                    if qubit not in stretch:
                        stretch[qubit], count = 1 << count, count + 1
                    own |= stretch[qubit]
            owns.append(own)
            for earlier in before:
                own |= cones[earlier]
            cones.append(own)
        return cones, owns, releases

    def _past(self, index: int, seen: set[int]) -> Iterator[int]:
        """Yield what `index` needs, depth first so that each qubit wakes late, and then itself."""
        stack = [index]
        while stack:
            waiting = [earlier for earlier in self.before[stack[-1]] if earlier not in seen]
            if waiting:
                stack.append(waiting[-1])
            elif (done := stack.pop()) not in seen:
                seen.add(done)
                yield done


def peak_width(operations: Sequence[Operation], live: set[int]) -> int:
    """Return the most qubits that are live at once, if these are at the start."""
    live, peak = set(live), len(live)
    for each in operations:
        if isinstance(each, RELEASES):
            live.difference_update(each.qubits)
        else:
            live.update(each.qubits)
            peak = max(peak, len(live))
    return peak


def in_groups(graph: Graph, order: list[int], live: set[int]) -> Iterator[list[Operation]]:
    """Yield blocks that fit one step, or releases and stores, or one branch, as narrowly as `order`."""
    operations, live = graph.operations, set(live)
    widest = max(_NARROW, peak_width([operations[index] for index in order], live))
    rank = {index: place for place, index in enumerate(order)}
    missing = [len(before) for before in graph.before]
    after: list[list[int]] = [[] for _ in operations]
    for index, before in enumerate(graph.before):
        for earlier in before:
            after[earlier].append(index)
    ready = {index for index, count in enumerate(missing) if not count}

    def take(index: int) -> Operation:
        ready.remove(index)
        for later in after[index]:
            missing[later] -= 1
            if not missing[later]:
                ready.add(later)
        each = operations[index]
        (live.difference_update if isinstance(each, RELEASES) else live.update)(each.qubits)
        return each

    def joiner(qubits: set[int]) -> int | None:
        """Return the block that best fits into a step on `qubits`. Only the one that is due may wake any."""
        heavy = [index for index in ready if isinstance(operations[index], _HEAVY)]
        due, options = min(heavy, key=rank.__getitem__, default=None), []
        for index in heavy:
            own = operations[index].qubits
            may_run = live.issuperset(own) or (index == due and len(live.union(own)) <= widest)
            if may_run and isinstance(operations[index], GateRun) and len(qubits.union(own)) <= STEP_QUBITS:
                options.append((len(qubits.union(own)), rank[index], index))
        return min(options)[2] if options else None

    while ready:
        group: list[Operation] = []
        while light := sorted(index for index in ready if not isinstance(operations[index], _HEAVY)):
            group += map(take, light)
        if not group:
            group.append(first := take(min(ready, key=rank.__getitem__)))
            qubits, decay = set(first.qubits), getattr(first, "decay", MAX_DECAY)
            while decay < MAX_DECAY and (chosen := joiner(qubits)) is not None:
                group.append(block := take(chosen))
                qubits.update(block.qubits)
                decay += getattr(block, "decay", 0.0)
        yield group
