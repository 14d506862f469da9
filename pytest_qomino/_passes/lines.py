"""Turn the suspects of a wrong stage into lines of the pass that made it."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_qomino._circuits.origins import Mark
from pytest_qomino._core.suspect import Suspect
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._passes.running import Stage

_WEIGHT_OF_AN_EDIT, _WEIGHT_OF_THE_PASS = 0.3, 0.1


def lines_in_the_pass(suspects: Sequence[Suspect], stage: Stage, before: Stage) -> tuple[Suspect, ...]:
    """Return the suspects that the pass itself added, and then its other edits, such as removals.

    A gate that it merely left in place is innocent, and so is the line that once made that gate.
    """
    older = {mark for node in Outline(before.circuit).nodes for mark in node.origin.marks}
    outline, by_place = Outline(stage.circuit), dict[str, Suspect]()
    for suspect in suspects:
        if (mark := _new_mark(outline.at(suspect.path), older)) is not None:
            by_place.setdefault(mark.place, replace(suspect, place=mark.place))
    for suspect in _edits(stage):
        by_place.setdefault(str(suspect.place), suspect)
    return tuple(by_place.values()) or tuple(_whole_pass(stage))


def _new_mark(node: Node, older: Collection[Mark]) -> Mark | None:
    """Return the innermost line that made `node` before the pass put it into the circuit.

    Later lines are those of a class of gate, which builds its definition when we ask for it.
    """
    last = max((mark.number for mark in node.ancestors[0].origin.marks), default=-1)
    marks = (mark for holder in reversed(node.ancestors) for mark in holder.origin.marks)
    return next((mark for mark in marks if mark not in older and mark.number <= last), None)


def _edits(stage: Stage) -> Iterator[Suspect]:
    """What was removed has no instruction left to suspect, so removals come first."""
    for edit in sorted(stage.edits, key=lambda edit: (bool(edit.added), not edit.removed)):
        removed, added = (", ".join(node.name for node in nodes[:6]) for nodes in (edit.removed, edit.added))
        if removed and added:
            words = f"It replaces {removed} with {added}."
        elif removed or added:
            words = f"It removes {removed}." if removed else f"It adds {added}."
        else:
            words = "It edits the DAG."
        yield Suspect(
            path=(), gate=edit.method, change=words, place=edit.mark.place, weight=_WEIGHT_OF_AN_EDIT
        )


def _whole_pass(stage: Stage) -> Iterator[Suspect]:
    if (code := getattr(inspect.unwrap(type(stage.task).run), "__code__", None)) is None:
        return
    file = Path(code.co_filename)
    if file.is_relative_to(Path.cwd()):
        file = file.relative_to(Path.cwd())
    yield Suspect(
        path=(),
        gate=f"{stage.name}.run",
        change="No line of the project was seen to edit the DAG in it. Look for what it leaves out.",
        place=f"{file.as_posix()}:{code.co_firstlineno}",
        weight=_WEIGHT_OF_THE_PASS,
    )
