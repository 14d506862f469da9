"""Choose the engines that the planner may use."""

from pytest_qomino._engines import statevector
from pytest_qomino._exact.dense import gate_cost
from pytest_qomino._questions import planner

ENGINES_FOR = planner.engines_for


def without_engines(monkeypatch, *names):
    def engines_for(kind):
        return [engine for engine in ENGINES_FOR(kind) if type(engine).__name__ not in names]

    monkeypatch.setattr(planner, "engines_for", engines_for)


def statevector_last(monkeypatch, is_last):
    """Give the engines for wide circuits their turn on narrow ones."""
    monkeypatch.setattr(statevector, "gate_cost", (lambda _: 1e9) if is_last else gate_cost)
