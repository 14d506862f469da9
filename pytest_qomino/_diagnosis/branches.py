"""Under which results of its measurements a dynamic circuit goes wrong."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pytest_qomino._circuits.blocks import LOOPS
from pytest_qomino._circuits.program import Program
from pytest_qomino._diagnosis.clues import Clue

_MAX_CLBITS = 8
_MAX_LISTED = 4
_RARE = 1e-9


class Chance(NamedTuple):
    """How likely some results of measurements are, and the fidelity of the state that they leave."""

    probability: float
    fidelity: float


def telling_clbits(program: Program) -> list[int]:
    """Return the clbits that are written in mid-circuit; none, if they are too many to keep apart."""
    clbits = sorted(program.written.difference(program.final_measurements))
    return clbits if len(clbits) <= _MAX_CLBITS else []


def _keeps_every_result(program: Program, clbits: Sequence[int]) -> bool:
    """Tell whether `clbits` still hold, at the end, all that was measured in mid-circuit."""
    names = Counter(lowered.instruction.name for _, lowered in program.block.located())
    if any(names[name] for name in ("store", *LOOPS)):
        return False
    return names["measure"] - len(program.final_measurements) == len(clbits)


def wrong_results(
    chances: Mapping[int, Chance], program: Program, accepts: Callable[[float], bool]
) -> list[Clue]:
    """Return the clue, unless the `telling_clbits` can have only one value."""
    clbits = telling_clbits(program)
    results = sorted(bits for bits, chance in chances.items() if chance.probability > _RARE)
    wrong = [bits for bits in results if not accepts(chances[bits].fidelity)]
    if len(results) < 2 or not wrong:
        return []
    if len(wrong) == len(results):
        return [Clue("always wrong" if _keeps_every_result(program, clbits) else "overwritten results")]

    def told_by(some: Sequence[int]) -> set[str] | None:
        """Return the wrong values of these clbits, if they alone tell wrong from right."""
        texts = {bits: "".join(str(bits >> clbit & 1) for clbit in some) for bits in results}
        bad = {texts[bits] for bits in wrong}
        return None if any(texts[bits] in bad for bits in results if bits not in wrong) else bad

    needed = list(clbits)
    for clbit in reversed(clbits):
        if told_by(fewer := [other for other in needed if other != clbit]):
            needed = fewer
    values = sorted(told_by(needed) or ())
    cases = [
        " and ".join(f"clbit {c} is {bit}" for c, bit in zip(needed, value, strict=True)) for value in values
    ]
    when = ", or ".join(f"when {case}" for case in cases[:_MAX_LISTED])
    if len(cases) > _MAX_LISTED:
        when += f", or in {len(cases) - _MAX_LISTED} more cases"
    return [Clue("wrong results", when=when, chance=sum(chances[bits].probability for bits in wrong))]
