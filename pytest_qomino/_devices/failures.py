"""Turn the failure of a library into a refusal, since it says nothing of the circuit."""

import contextlib
from collections.abc import Iterator

from qiskit.exceptions import QiskitError

from pytest_qomino._core.errors import UsageError


@contextlib.contextmanager
def refusing(what: str, way_out: str, *, catch: type[Exception] = Exception) -> Iterator[None]:
    """Raise `UsageError` for an error of the kind `catch`, or for a panic of Qiskit's Rust code."""
    try:
        yield
    except (UsageError, Warning):
        raise
    except BaseException as error:
        # PyO3 gives each library a PanicException of its own, which none exports, and is no Exception.
        if not isinstance(error, catch) and type(error).__module__ != "pyo3_runtime":
            raise
        cause = error.message if isinstance(error, QiskitError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{what}: {cause.rstrip('. ')}. That is no verdict on it. {way_out}") from error
