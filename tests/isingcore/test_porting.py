"""Code that was written for IsingBench is told what to change."""

from pathlib import Path

import numpy as np
import pytest

import isingcore

RUN = "test --plugin old.py --problem WAOr --library example --problem-param effectiveness=rate cost=time"
SOLVER = """from isingcore import *
@register_solver("Old")
class Old({base}):
    def __init__(self, {arguments}):
        super().__init__({passed})
    def _run(self, num_runs):
        {body}
"""
PORTED = {"base": "BaseIsingSolver", "arguments": "problem", "passed": "problem", "body": "yield [1] * 24"}
CLASSICAL = "fitness_function, number_of_bits, direction, constraint_function"


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ({"arguments": "J, h", "passed": "J, h"}, "which sets self.J and self.h"),
        ({"arguments": "J, h=None, steps=5, device='cpu'"}, "as in IsingBench"),
        ({"arguments": "J, *args, **kwargs"}, "as in IsingBench"),
        ({"arguments": CLASSICAL, "base": "BaseClassicalSolver"}, "which sets self.fitness_function"),
        ({"arguments": "couplings, fields"}, "is 'couplings' meant to be the problem?"),
        ({"passed": "problem, 'cpu'"}, "Call super().__init__(problem), with nothing else"),
        (
            {"body": "yield [1] * self.N"},
            "line 7: 'Old' object has no attribute 'N'. In its place, use self.model",
        ),
        ({"body": "self.calc_ising_energy([1])"}, "use self.model.energy"),
        ({"body": "self.problem.fitness_function_for_spins([1])"}, "use fitness_function(spins2solution("),
        ({"body": "self.problem.calc_ising(force_calc=True)"}, "--ising-param"),
        ({"body": "return object()"}, "_run returned object"),
        ({"body": "from isingcore.solvers import Result"}, "Import each name from isingcore itself"),
        ({"body": "from isingcore import BenchmarkLibrary"}, "Port from IsingBench"),
        ({"body": "from ising_bench.solvers import Result"}, "line 7: No module named 'ising_bench'"),
    ],
)
def test_each_leftover_is_named_with_its_way_out(command, old, message):
    Path("old.py").write_text(SOLVER.format(**PORTED | old))
    run = command(f"{RUN} --solver Old")
    assert run.code == 2
    assert message in run.err


def test_a_ported_solver_may_have_a_setting_named_h(command):
    Path("old.py").write_text(SOLVER.format(**PORTED | {"arguments": "problem, h"}))
    assert command(f"{RUN} --solver Old").err.endswith("Pass h=VALUE.\n")
    assert command(f"{RUN} --solver Old --solver-param h=1").code == 0


def test_any_other_error_of_a_plugin_keeps_its_traceback(command):
    Path("old.py").write_text(SOLVER.format(**PORTED | {"body": "self.typo"}))
    with pytest.raises(AttributeError, match="typo"):
        command(f"{RUN} --solver Old")


def test_check_solver_recognises_the_old_constructor():
    class Old(isingcore.BaseIsingSolver):
        def __init__(self, J, h): ...
        def _run(self, num_runs): ...

    with pytest.raises(isingcore.UsageError, match="as in IsingBench"):
        isingcore.check_solver(Old)


def test_a_qubo_has_the_sign_that_the_guide_says():
    """IsingBench's helper reads spin +1 as bit 1, and so gives h = -1/2 here."""
    assert isingcore.IsingModel.from_qubo(np.ones((1, 1))).fields.tolist() == [0.5]
