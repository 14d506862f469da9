"""A slip in one line of a long block is named, in a circuit too wide to check after each edit."""

import pytest
from qiskit import QuantumCircuit

from benchmarks.hamiltonians import slips
from benchmarks.hamiltonians.families import FAMILIES
from pytest_qomino import Conserves, check
from pytest_qomino._suspects import search
from tests.twins.hamiltonians import number

XY = FAMILIES["xy by hand"]._replace(width=16)


@pytest.fixture(autouse=True)
def _blame_alone(monkeypatch):
    monkeypatch.setattr(search, "HIDDEN_ERRORS", ())
    monkeypatch.setattr(search, "search", lambda *_: [])


@pytest.mark.parametrize(
    ("line", "text"), [(8, "qc.h((i + 1) % n)"), (9, "qc.x(i + 1)"), (14, "qc.rx(math.pi / 2, [i, i + 1])")]
)
def test_a_change_of_basis_is_named_though_its_rounds_cancel_in_all(line, text):
    outcome, places = slips.judged(XY, slips.built(XY, XY.width, line, " " * 12 + text))
    assert outcome == "bug"
    assert f"family.py:{line}" in places


@pytest.mark.parametrize(
    ("text", "words"), [("qc.cz(i, i + 1)", "replaced by cx"), ("qc.cx(i + 1, i)", "exchanged")]
)
def test_the_ninth_line_of_a_block_that_stops_conserving_is_named(text, words):
    circuit = slips.built(XY._replace(order=None), 6, 13, " " * 12 + text)
    suspects = {one.place: one.change for one in check(circuit, Conserves(number(6))).suspects[:3]}
    assert words in suspects["family.py:13"]


def test_without_lines_the_first_gate_of_the_block_is_named():
    circuit = QuantumCircuit(2)
    circuit.cx(0, 1)
    circuit.cry(0.3, 1, 0)
    assert check(circuit, Conserves(number(2))).suspects[0].change.startswith("From this gate on")
