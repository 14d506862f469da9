"""Each row of the guide to moving a suite, as printed there, on a fault that "Before" only just sees."""

import re
from pathlib import Path

import numpy as np
import pytest
from qiskit import quantum_info, transpile
from qiskit.circuit import Parameter
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, Statevector, SuperOp, partial_trace

import pytest_qomino
from tests.twins.circuits import build

GUIDE = Path(__file__).parents[2] / "docs" / "how-to" / "move-a-suite.md"
ROWS = re.findall(r"^\| `(.+?)` \| `(.+?)` \| (.+) \|$", GUIDE.read_text(encoding="utf-8"), re.MULTILINE)
ANGLE = Parameter("angle")
SHOTS = 10**9
NAMES = vars(quantum_info) | {name: getattr(pytest_qomino, name) for name in pytest_qomino.__all__}
NAMES |= {"np": np, "transpile": transpile}


def tilted(fault, angle=1.1):
    return build(2, ("ry", angle + fault, 0), ("cry", 0.7, 0, 1), ("t", 0))


def counted(circuit):
    chances = Statevector(circuit).probabilities_dict()
    return {"counts": {bits: round(chance * SHOTS) for bits, chance in chances.items()}, "shots": SHOTS}


RIGHT = tilted(0)
STATE, MATRIX = Statevector(RIGHT), Operator(RIGHT).data
KEPT = np.linalg.norm(STATE.data[:2])

# For the first row that holds each key: the names in that row, given a fault of some size.
CASES = {
    "evolve(c), v": lambda e: {"c": tilted(e), "start": np.eye(4)[1], "v": MATRIX[:, 1]},
    "[1]), v)": lambda e: {"c": build(2, ("x", 0), ("cry", e, 0, 1), ("cx", 1, 0)), "v": Statevector([0, 1])},
    "rho": lambda e: {"c": tilted(e), "rho": partial_trace(DensityMatrix(RIGHT), [1])},
    "p**0.5": lambda e: {"c": tilted(e), "v": STATE.data[:2] / KEPT, "p": KEPT**2},
    "kept": lambda e: {"c": tilted(e), "kept": STATE.data[:2]},
    "isometry": lambda e: {"c": tilted(e), "isometry": MATRIX[:, :2]},
    "alpha": lambda e: {"c": tilted(e), "a": 3 * MATRIX[:2, :2], "alpha": 3},
    "channel": lambda e: {
        "c": tilted(e).compose(build(2, ("reset", 1))),
        "channel": SuperOp(RIGHT.compose(build(2, ("reset", 1)))),
    },
    "values": lambda e: {"c": tilted(e, ANGLE), "r": tilted(0, ANGLE), "values": [0.3, 2.0]},
    "f(x)": lambda e: {"c": build(2, ("cx", 0, 1), ("crx", e, 0, 1)), "f": lambda x: x ^ (x & 1) << 1},
    "counts[k]": lambda e: {"c": tilted(e), "chances": STATE.probabilities_dict(), **counted(tilted(e))},
    "chances": lambda e: {"c": tilted(e), "chances": STATE.probabilities()},
    "counts.get": lambda e: {"c": tilted(-e, 2.0), **counted(tilted(-e, 2.0))},
    "observable": lambda e: {
        "c": tilted(e),
        "observable": Pauli("ZZ"),
        "mean": STATE.expectation_value(Pauli("ZZ")).real,
    },
    "count_ops": lambda e: {
        "c": build(3, ("ccx", 0, 1, 2), *[("cx", 1, 2)] * (e > 0.5)),
        "basis": ["u", "cx"],
    },
    "depth": lambda e: {"c": build(1, *[("h", 0)] * (20 + (e > 0.5)))},
    "Operator(c)": lambda e: {"c": tilted(e), "u": MATRIX},
    "Statevector(c)": lambda e: {"c": tilted(e), "v": STATE},
}


def holds(before, names):
    try:
        return eval(before, NAMES | names) in (True, None)
    except AssertionError:
        return False


@pytest.mark.parametrize(("before", "after", "difference"), ROWS, ids=[row[0] for row in ROWS])
def test_a_row_catches_what_it_caught_before(before, after, difference):
    case = next(case for key, case in CASES.items() if key in before)
    low, high = 1e-12, 1.0
    assert holds(before, case(low))
    assert not holds(before, case(high))
    while high > 1.01 * low:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if holds(before, case(middle)) else (low, middle)

    def outcome(fault):
        return eval(f"check(c, {after})", NAMES | case(fault)).outcome

    assert outcome(high) == "bug"
    assert outcome(low if difference.startswith("The same") else 0) == "pass"


def test_every_row_was_read():
    lines = [line for line in GUIDE.read_text(encoding="utf-8").splitlines() if line.startswith("|")]
    assert len(ROWS) == len(lines) - 2 > 0
