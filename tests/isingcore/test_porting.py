"""What the guide to porting from IsingBench says."""

from pathlib import Path

import numpy as np
import pytest

import isingcore

RUN = "test --plugin old.py --problem WAOr --library example --problem-param effectiveness=rate cost=time"
SOLVER = """from isingcore import *
@register_solver("Ported")
class Ported(BaseIsingSolver):
    def __init__(self, problem, h):
        super().__init__(problem)
    def _run(self, num_runs):
        {body}
"""


def test_a_ported_solver_may_have_a_setting_named_h(command):
    Path("old.py").write_text(SOLVER.format(body="yield [1] * 24"))
    assert command(f"{RUN} --solver Ported").err.endswith("Pass h=VALUE.\n")
    assert command(f"{RUN} --solver Ported --solver-param h=1").code == 0


def test_an_error_of_a_plugin_keeps_its_traceback(command):
    Path("old.py").write_text(SOLVER.format(body="self.calc_ising_energy"))
    with pytest.raises(AttributeError, match="calc_ising_energy"):
        command(f"{RUN} --solver Ported --solver-param h=1")


def test_a_qubo_has_the_sign_that_the_guide_says():
    """IsingBench's helper reads spin +1 as bit 1, and so gives h = -1/2 here."""
    assert isingcore.IsingModel.from_qubo(np.ones((1, 1))).fields.tolist() == [0.5]
