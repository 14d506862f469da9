"""Turn the failure of a library into a refusal, since it says nothing of the circuit."""

import contextlib
from collections.abc import Iterator

from qiskit.exceptions import QiskitError

from pytest_qomino._core.errors import UsageError


@contextlib.contextmanager
def refusing(what: str, way_out: str) -> Iterator[None]:
    """Raise `UsageError` in place of a library's failure."""
    try:
        yield
    except (UsageError, Warning):
        raise
    except BaseException as error:
        if not is_failure(error):
            raise
        raise UsageError(f"{what}: {cause_of(error)}. That is no verdict on it. {way_out}") from error


def is_failure(error: BaseException) -> bool:
    """Tell an error, or a panic of Qiskit's Rust code, from Ctrl-C and the like."""
    # PyO3 gives each library a PanicException of its own, which none exports, and is no Exception.
    return isinstance(error, Exception) or type(error).__module__ == "pyo3_runtime"


def cause_of(error: BaseException) -> str:
    """Return what `error` says, to go into a sentence."""
    said = getattr(error, "message", None) if isinstance(error, QiskitError) else None
    return str(said or f"{type(error).__name__}: {error}").rstrip(".: ")
