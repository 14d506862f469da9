"""Test quantum programs exactly and under device noise.

PYTEST_DONT_REWRITE
"""

import importlib

# pytest imports this package in every run, so each name loads its module only when it is used.
_MODULES = {
    "BlockEncoding": "_expectations.block_encoding",
    "Conserves": "_expectations.conserves",
    "Detectors": "_expectations.detectors",
    "Computes": "_expectations.computes",
    "Distribution": "_expectations.distribution",
    "Equivalent": "_expectations.equivalent",
    "ErrorBudget": "_core.error_budget",
    "Evolves": "_expectations.evolves",
    "Expectation": "_expectations.expectation",
    "Flows": "_expectations.flows",
    "Look": "_core.verdict",
    "MostLikely": "_expectations.most_likely",
    "PostSelected": "_expectations.post_selected",
    "QominoAssert": "_api",
    "Resources": "_expectations.resources",
    "Snapshot": "_expectations.snapshot",
    "Stabilizers": "_expectations.stabilizers",
    "Suspect": "_core.suspect",
    "Transpiles": "_expectations.transpiles",
    "TruthTable": "_expectations.truth_table",
    "Unitary": "_expectations.unitary",
    "UsageError": "_core.errors",
    "Verdict": "_core.verdict",
    "allow_hardware": "_core.scope",
    "check": "_api",
    "qomino_assert": "_api",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
