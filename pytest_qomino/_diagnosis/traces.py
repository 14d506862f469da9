"""Why a flow fails, and which instructions it rests on. Both show as it is carried back from the end."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from pytest_qomino._codes.breaches import RESET, Breaches, Call, calls_of, kind_named
from pytest_qomino._codes.faults import Location, Path
from pytest_qomino._codes.regions import Regions
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.locations import Locations
from pytest_qomino._diagnosis.rewiring import Rewiring
from pytest_qomino._exact.clifford.notation import LETTERS, Flow, SignedPauli
from pytest_qomino._exact.steps import Event

_MOST_WEIGHT = 0.1
_WEIGHT_OF_A_MATCH = 0.3
_MAX_GATES_TRIED = 2_000_000
_LOST_GATES = ("H", "X", "Z", "S", "CX", "CZ")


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
        letters = {wire: LETTERS[regions.xs[wire] + 2 * regions.zs[wire]] for wire in wires}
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


def rewired(
    flows: Sequence[Flow], locations: Locations, inputs: Collection[int], hints: Sequence[Blame]
) -> Iterator[Blame]:
    """Weigh each line by how much one change to it mends. Those that the `hints` point at are tried first.

    The wires that are no `inputs` start in 0.
    """
    num_wires, num_clbits = locations.num_wires, locations.num_clbits
    calls, paths = list[Call](), list[Path]()
    try:
        for location in locations.all:
            calls += [call for step in location.steps for call in calls_of(step, num_wires)]
            paths += [locations.gate_in(location.path)] * (len(calls) - len(paths))
    except Unfit:
        return
    by_line: dict[str | Path, list[int]] = defaultdict(list)
    for place, path in enumerate(paths):
        by_line[locations.line_of(path) or path].append(place)
    weights = {locations.line_of(hint.path) or hint.path: hint.weight for hint in hints}
    lines = [by_line[line] for line in sorted(by_line, key=lambda line: -weights.get(line, 0))]
    lost = {kind_named(name): 1 + name.startswith("C") for name in _LOST_GATES} | {RESET: 1}
    rewiring = Rewiring(calls, lines, num_wires, num_clbits, lost)
    gains = rewiring.gains(Breaches(flows, inputs, num_wires, num_clbits).count, _MAX_GATES_TRIED)
    for line, gain in zip(lines, gains, strict=True):
        if gain.weight:
            words = f"{gain.words} would mend {gain.share:.0%} of what fails."
            yield Blame(paths[line[0]], words, _MOST_WEIGHT * gain.weight)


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
            yield Blame(path, words, _MOST_WEIGHT * _WEIGHT_OF_A_MATCH * match(paths))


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
