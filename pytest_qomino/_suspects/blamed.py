"""Suspects that the evidence of a failure names by itself, with no search."""

from collections.abc import Iterable, Sequence

from qiskit import QuantumCircuit

from pytest_qomino._core.suspect import Blame, Suspect
from pytest_qomino._diagnosis.gate_words import node_text
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._suspects.findings import MAX_SUSPECTS


def with_blamed(found: Sequence[Suspect], blames: Iterable[Blame], circuit: QuantumCircuit) -> list[Suspect]:
    """Return the repairs that were `found`, then the weightiest blame for each line, and then the rest."""
    ranked = sorted(blames, key=lambda blame: -blame.weight)
    if not ranked:
        return list(found)
    outline = Outline(circuit)
    suspects = {one.place or one.path: one for one in found if one.is_repair}
    for path, words, weight in ranked:
        node = outline.at(path)
        if (key := node.place or node.path) not in suspects:
            suspects[key] = Suspect(
                path=node.path, gate=node_text(node), change=words, place=node.place, weight=weight
            )
        if len(suspects) >= MAX_SUSPECTS:
            break
    for one in found:
        suspects.setdefault(one.place or one.path, one)
    return list(suspects.values())[:MAX_SUSPECTS]
