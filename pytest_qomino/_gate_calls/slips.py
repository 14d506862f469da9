"""The one list of the slips that people make, in the order in which a search for a repair tries them."""

import enum
from collections.abc import Iterator

from qiskit.circuit import CircuitInstruction

from pytest_qomino._gate_calls import gates
from pytest_qomino._gate_calls.changes import FACTOR_WORDS, Change

MAX_REACH = 12
WRONG_FACTORS = [Change("scale", factor=factor) for factor in FACTOR_WORDS]
OF_A_SUB_CIRCUIT = {
    Change("invert"): "inverted",
    Change("reverse"): "on its qubits in reverse",
    Change("shift", step=1): "one qubit higher",
    Change("shift", step=-1): "one qubit lower",
    Change("repeat"): "added twice",
}
OF_VALUES = [Change(kind) for kind in ("reverse-values", "negate-values", "halve-values", "double-values")]


class Missing(enum.IntEnum):
    """Where a lost gate is looked for. A gate of one place is also looked for in the later ones."""

    AS_A_LAYER = enum.auto()
    BESIDE_A_GATE = enum.auto()
    BESIDE_A_LINE = enum.auto()
    IN_A_GAP = enum.auto()


_MISSING = {
    **dict.fromkeys(("x", "h"), Missing.AS_A_LAYER),
    "z": Missing.BESIDE_A_GATE,
    "y": Missing.IN_A_GAP,
    **dict.fromkeys(("s", "sdg", "cx", "cz", "swap"), Missing.BESIDE_A_LINE),
    **dict.fromkeys(("t", "tdg", "sx", "sxdg", "rz", "ry", "rx", "cy", "ch", "cp"), Missing.IN_A_GAP),
    **dict.fromkeys(("rzz", "cry", "crz", "crx", "rxx", "ryy", "ccx", "cswap", "ccz"), Missing.IN_A_GAP),
}


def missing_gates(where: Missing) -> list[Change]:
    return [Change("add", gate=name) for name, first in _MISSING.items() if first <= where]


def usual_slips(instruction: CircuitInstruction) -> list[Change]:
    """Return those that fit the instruction. Some may leave it as it is: h is its own inverse."""
    operation, width = instruction.operation, len(instruction.qubits)
    changes = [Change("drop")]
    changes += [Change("kin", gate=name) for name in gates.KIN.get(gates.standard_name(operation) or "", ())]
    for index in range(gates.num_angles(operation)):
        changes += [Change("negate", index), Change("halve", index), Change("double", index)]
    changes += [Change("control", index) for index in range(getattr(operation, "num_ctrl_qubits", 0))]
    for index in (*range(width - 1), -1):
        if index:
            changes.append(Change("exchange", index))
        changes += [Change("qubit", index, 1), Change("qubit", index, -1), Change("phase", index)]
    changes += [Change("invert"), Change("reverse"), Change("condition-value")]
    for step in (1, -1):
        changes += [Change("clbit", step=step), Change("condition-bit", step=step)]
    return [change for change in changes if change.fits(instruction)]


def far_qubits(width: int, num_qubits: int) -> list[Change]:
    """Return the moves of one qubit of a narrow gate past its neighbours."""
    steps = [step for step in range(-MAX_REACH, MAX_REACH + 1) if 1 < abs(step) < num_qubits]
    return [Change("far-qubit", which, step) for which in range(width) for step in steps if width <= 4]


def wrong_indices(width: int, num_qubits: int) -> Iterator[Change]:
    """Yield the slips in an index that move all the gates of a line."""
    for which in {1: [-1], 2: [0, 1], 3: [0, 1, 2]}.get(width, []):
        yield from (Change("far-qubit", which, step) for step in (2, -2))
        yield from (Change("fixed-qubit", which, index) for index in range(min(MAX_REACH, num_qubits)))
    if width > 1:
        yield from (Change("shift", step=step) for step in (1, -1))
