"""The packages that the slim distribution leaves out, and what to say when one is needed."""

import contextlib
import importlib.metadata
from collections.abc import Iterator

from isingcore.internal.errors import UsageError

EXTRAS = {
    "noise": {
        "pymatching": "pymatching",
        "qiskit_aer": "qiskit-aer",
        "qiskit_ibm_runtime": "qiskit-ibm-runtime",
    },
    "proofs": {"oxidd": "oxidd"},
    "qasm3": {"openqasm3": "openqasm3[parser]", "antlr4": "openqasm3[parser]"},
    "strategies": {"hypothesis": "hypothesis"},
    "selection": {
        **{name: name for name in ("coverage", "matplotlib", "moocore", "numba", "pooch", "psutil", "tqdm")},
        "sklearn": "scikit-learn",
        "threadpoolctl": "threadpoolctl",
        "yaml": "pyyaml",
    },
}
"""For each extra, its packages by the name under which they are imported."""


def own_version() -> str:
    """Return the version of whichever distribution is installed."""
    names = ("pytest-qomino", "pytest-qomino-slim")
    return next((d.version for name in names for d in importlib.metadata.distributions(name=name)), "unknown")


def advice_for(module: str | None) -> str | None:
    """Return what to install for a missing module, or None if no extra has it."""
    for extra, packages in EXTRAS.items():
        if package := packages.get((module or "").partition(".")[0]):
            return (
                f"This needs {package}, which is not installed. Run pip install '{package}', or install"
                f" pytest-qomino-slim with its extra [{extra}]."
            )
    return None


@contextlib.contextmanager
def naming_packages() -> Iterator[None]:
    """Raise `UsageError` in place of the failed import of such a package."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (advice := advice_for(error.name)) is None:
            raise
        raise UsageError(advice) from None
