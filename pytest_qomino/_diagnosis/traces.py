"""Why a flow fails, and which instructions it rests on. Both show as it is carried back from the end."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from pytest_qomino._codes.faults import Location, Path
from pytest_qomino._codes.regions import Regions
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.locations import Locations
from pytest_qomino._exact.clifford.notation import Flow, SignedPauli
from pytest_qomino._exact.steps import Event

_MOST_WEIGHT = 0.1


def why_it_fails(flow: Flow, locations: Locations, inputs: Collection[int]) -> Iterator[Clue]:
    """Yield the clue, if the walk gets through. The wires that are no `inputs` start in 0."""
    regions = Regions([flow])
    with contextlib.suppress(Unfit):
        for location in reversed(locations.all):
            for step in reversed(location.steps):
                if regions.step_back(step):
                    yield Clue("not commuting", gate=locations.text(location.path))
                    return
        wires = sorted(wire for wire in {*regions.xs, *regions.zs} if regions.on([wire]))
        letters = {wire: "IXZY"[regions.xs[wire] + 2 * regions.zs[wire]] for wire in wires}
        before = {wire: letter for wire, letter in letters.items() if wire in inputs}
        if random := [wire for wire in wires if wire not in inputs and letters[wire] != "Z"]:
            yield Clue(
                "not from zero", letter=letters[random[0]], qubit=locations.qubit_starting_on(random[0])
            )
        elif before == flow.before:
            yield Clue("wrong sign")
        else:
            by_qubit = {locations.qubit_starting_on(wire): letter for wire, letter in before.items()}
            yield Clue("other start", pauli=str(SignedPauli(by_qubit)))


def blames(flows: Sequence[Flow], broken: Sequence[int], locations: Locations, noun: str) -> Iterator[Blame]:
    """Weigh each line by how well the flows that pass through it match the `broken` ones."""
    failing, regions = sum(1 << index for index in broken), Regions(flows)
    touched: dict[Path, int] = defaultdict(int)
    changed: dict[Path, int] = defaultdict(int)
    for location in reversed(locations.all):
        try:
            masks = _step_back(location, regions)
        except Unfit:
            break
        touched[location.path] |= masks[0]
        changed[location.path] |= masks[1]
    lines: dict[str | Path, list[Path]] = defaultdict(list)
    for path in touched:
        lines[locations.line_of(path) or path].append(path)

    def match(paths: Sequence[Path]) -> float:
        """Ochiai's measure, for the flows that these instructions touch, and for those that they change."""
        total = 0.0
        for masks in (touched, changed):
            mask = 0
            for path in paths:
                mask |= masks[path]
            total += (mask & failing).bit_count() / math.sqrt(len(broken) * max(1, mask.bit_count()))
        return total / 2

    for paths in lines.values():
        path = max(paths, key=lambda path: match([path]))
        if count := (touched[path] & failing).bit_count():
            words = f"It bears on {count:,} of the {len(broken):,} {noun} that fail."
            if len(broken) == 1:
                words = "It bears on the one that fails."
            yield Blame(path, words, _MOST_WEIGHT * match(paths))


def _step_back(location: Location, regions: Regions) -> tuple[int, int]:
    """Return the masks of the flows that the instruction touches, and of those that it changes."""
    clbits = [clbit for step in location.steps if isinstance(step, Event) for clbit in step.clbits]

    def rows() -> list[int]:
        paulis = [masks[wire] for masks in (regions.xs, regions.zs) for wire in location.wires]
        return paulis + [regions.bits[clbit] for clbit in clbits]

    after, touched, changed = rows(), 0, 0
    for step in reversed(location.steps):
        changed |= regions.step_back(step)
    for old, new in zip(after, rows(), strict=True):
        touched |= old | new
        changed |= old ^ new
    return touched, changed
