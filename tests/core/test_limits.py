"""The manual's table of limits is made from the code's."""

import re
import runpy
from pathlib import Path

from pytest_qomino._core import limits

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / ".ci" / "limits.py"))


def test_the_manual_states_the_limits_that_hold():
    page = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert SCRIPT["updated"](page) == page, "Run python .ci/limits.py"


def test_every_limit_has_its_sentence():
    stated = set(re.findall(r"{(\w+)}", " ".join(SCRIPT["ROWS"].values())))
    assert stated == {name for name in vars(limits) if name.isupper()}
