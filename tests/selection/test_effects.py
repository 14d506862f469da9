"""Which statements may change what a library keeps for itself."""

import pytest

from pytest_qomino._selection.source.parsing import parse

IMPORTS = "import csv, random, unittest, warnings, numpy as np, matplotlib.pyplot as plt\n"


@pytest.mark.parametrize(
    ("statement", "packages"),
    [
        ("csv.field_size_limit(LIMIT)", {"csv"}),
        ("plt.switch_backend('svg')", {"matplotlib"}),
        ("old = np.seterr(all=items)", {"numpy"}),
        ("return np.seterr(all='raise')", {"numpy"}),
        ("return np.setdiff1d([1], [2])", set()),
        ("random.shuffle(items)", set()),
        ("np.testing.assert_equal(1, 1)", set()),
        ("warnings.simplefilter('ignore')", set()),
    ],
)
def test_a_call_for_its_effect_is_a_setting_unless_that_effect_is_known(statement, packages):
    outline = parse("lib.py", f"{IMPORTS}def work(items):\n    {statement}".encode())
    assert outline.blocks["work"].configures.keys() == packages


def test_what_only_a_script_runs_sets_nothing_on_import():
    text = f"{IMPORTS}if __name__ == '__main__':\n    unittest.main()\nLIMIT = 1\ncsv.field_size_limit(LIMIT)"
    assert parse("lib.py", text.encode()).top.configures.keys() == {"csv"}
