"""The quick count of what a circuit breaks, against density matrices; and the lines that it points at."""

import pytest

from benchmarks.codes.slips import SLIPS, built
from benchmarks.codes.specifications import SPECIFICATIONS
from pytest_qomino import check
from pytest_qomino._check import Check
from pytest_qomino._codes.breaches import Breaches, calls_of
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.settings import Settings
from tests.twins.parities import KINDS


@pytest.mark.parametrize("draw", KINDS.values(), ids=list(KINDS))
def test_the_count_is_zero_just_where_the_circuit_is_right(draw):
    labels = []
    for seed in range(60):
        circuit, expected, label = draw(seed)
        assertion = Check.read(circuit, expected, None, None, None, Settings()).assertion
        locations, flows = assertion.locations, assertion.flows
        try:
            steps = [step for location in locations.all for step in location.steps]
            calls = [call for step in steps for call in calls_of(step, locations.num_wires)]
        except Unfit:
            continue
        read = {clbit for flow in flows for clbit in flow.clbits}
        read |= {at - locations.num_wires for kind, _ in calls for name, _, at in kind if name in ("X", "Z")}
        count = Breaches(flows, assertion.inputs, locations.num_wires, locations.num_clbits).count(calls)
        if count == 0:
            assert label == "pass"
        elif not read:  # It also counts a clbit that is read before it is written.
            assert label == "bug"
        labels.append(count == 0)
    assert min(labels.count(True), labels.count(False)) >= 5


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("surgery_cx", "circuit.cx(4 * k + 1, 3)"),
        ("steane_round", "circuit.h(10 - k)"),
        ("ghz_by_measurement", "circuit.x(1 * k)"),
    ],
)
def test_a_wrong_index_in_a_loop_is_found(family, text):
    slip = [slip for slip in SLIPS.values() if slip.text == text][-1]
    verdict = check(built(family, slip), SPECIFICATIONS[family].expected)
    assert f":{slip.line}" in [suspect.place for suspect in verdict.suspects[:2]]
