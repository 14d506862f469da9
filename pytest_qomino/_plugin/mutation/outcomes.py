"""Tell a test that noticed a mutant from one that failed for another reason."""

import errno
import traceback
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

import pytest

from pytest_qomino._core.settings import IDEAL
from pytest_qomino._mutation.jobs import Outcome

_MAX_MESSAGE_LENGTH = 300
_REFUSERS = frozenset({"qiskit", "qiskit_aer", "qiskit_ibm_runtime", "pyo3_runtime", "pytest_qomino"})
# How the sandbox answers what it cannot do: a write to a read-only folder, the renaming of a folder that
# was there before, and a change to a file of another group.
_OF_THE_SANDBOX = frozenset({errno.EROFS, errno.EXDEV, errno.EOVERFLOW})


def of_failure(error: BaseException | None, checks: Iterable[Mapping[str, Any]] = ()) -> tuple[Outcome, str]:
    """`checks` are the records of the test's checks so far."""
    failed = [check for check in checks if check["outcome"] != "pass"]
    if failed and all(map(_may_be_chance, failed)):
        return "excused", ""
    if error is None:
        return "caught", ""
    leaves = _leaves(error)
    for leaf in leaves:
        if isinstance(leaf, OSError) and leaf.errno in _OF_THE_SANDBOX:
            return "unavailable", f"The sandbox refused it: {leaf}"[:_MAX_MESSAGE_LENGTH]
    noticed = [leaf for leaf in leaves if not _is_refusal(leaf)]
    text = traceback.format_exception_only((noticed or leaves)[0])[0].strip()
    return "caught" if noticed else "raised", text.partition("\n")[0][:_MAX_MESSAGE_LENGTH]


def _may_be_chance(check: Mapping[str, Any]) -> bool:
    """An exact check that cannot tell, as of a changed gate with no definition, fails its test every time."""
    return check["outcome"] != "bug" and (check["shots"] > 0 or check["backend"] != IDEAL)


def _leaves(error: BaseException) -> list[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _is_refusal(error: BaseException) -> bool:
    """Tell whether Qiskit or a check of ours would not take the circuit, even if that was raised anew."""
    if isinstance(error, pytest.fail.Exception) or hasattr(error, "verdict"):
        return False
    packages = [type(error).__module__]
    if frames := [frame for frame, _ in traceback.walk_tb(error.__traceback__)]:
        packages.append(str(_raiser(error, frames).f_globals.get("__name__")))
    if any(name.partition(".")[0] in _REFUSERS for name in packages):
        return True
    return (
        not isinstance(error, AssertionError) and error.__cause__ is not None and _is_refusal(error.__cause__)
    )


def _raiser(error: BaseException, frames: list[FrameType]) -> FrameType:
    """Whoever asks for ``circuit.data[0]`` and gets none has noticed that it is gone."""
    askers = (frame for frame in reversed(frames) if frame.f_code.co_name != "__getitem__")
    return next(askers, frames[-1]) if isinstance(error, LookupError) else frames[-1]
