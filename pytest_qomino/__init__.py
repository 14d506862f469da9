"""Test quantum programs exactly and under device noise.

PYTEST_DONT_REWRITE
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pytest_qomino._api import QominoAssert, check, qomino_assert
    from pytest_qomino._core.error_budget import ErrorBudget
    from pytest_qomino._core.errors import UsageError
    from pytest_qomino._core.scope import allow_hardware
    from pytest_qomino._core.suspect import Suspect
    from pytest_qomino._core.verdict import Look, Verdict
    from pytest_qomino._expectations.block_encoding import BlockEncoding
    from pytest_qomino._expectations.computes import Computes
    from pytest_qomino._expectations.conserves import Conserves
    from pytest_qomino._expectations.detectors import Detectors
    from pytest_qomino._expectations.distribution import Distribution
    from pytest_qomino._expectations.equivalent import Equivalent
    from pytest_qomino._expectations.evolves import Evolves
    from pytest_qomino._expectations.expectation import Expectation
    from pytest_qomino._expectations.flows import Flows
    from pytest_qomino._expectations.most_likely import MostLikely
    from pytest_qomino._expectations.post_selected import PostSelected
    from pytest_qomino._expectations.resources import Resources
    from pytest_qomino._expectations.snapshot import Snapshot
    from pytest_qomino._expectations.stabilizers import Stabilizers
    from pytest_qomino._expectations.transpiles import Transpiles
    from pytest_qomino._expectations.truth_table import TruthTable
    from pytest_qomino._expectations.unitary import Unitary

__all__ = [
    "BlockEncoding",
    "Computes",
    "Conserves",
    "Detectors",
    "Distribution",
    "Equivalent",
    "ErrorBudget",
    "Evolves",
    "Expectation",
    "Flows",
    "Look",
    "MostLikely",
    "PostSelected",
    "QominoAssert",
    "Resources",
    "Snapshot",
    "Stabilizers",
    "Suspect",
    "Transpiles",
    "TruthTable",
    "Unitary",
    "UsageError",
    "Verdict",
    "allow_hardware",
    "check",
    "qomino_assert",
]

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


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
