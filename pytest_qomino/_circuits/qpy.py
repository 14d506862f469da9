"""Qiskit's binary format.

Its loader runs no code of the file's. It takes classes from Qiskit's own modules alone, reads metadata as
JSON, and refuses a NumPy array that holds a pickle.
"""

import gzip
import io
import os
import re
import zlib
from pathlib import Path

from qiskit import QuantumCircuit

from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import MAX_QPY_BYTES

_MAGIC, _GZIP_MAGIC = b"QISKIT", b"\x1f\x8b"


def is_qpy(source: object) -> bool:
    """Tell QPY as bytes, or the path of a file that is named or that starts as QPY."""
    if isinstance(source, bytes):
        return source.startswith(_MAGIC)
    if isinstance(source, str) and re.search(r"[;\n]", source):
        return False
    if isinstance(source, (str, os.PathLike)) and re.search(r"\.qpy(\.gz)?$", os.fsdecode(source), re.I):
        return True
    if not isinstance(source, os.PathLike) or not os.path.isfile(source):
        return False
    try:
        with open(source, "rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def load_qpy(source: bytes | str | os.PathLike[str]) -> QuantumCircuit:
    """Return the one circuit in `source`."""
    from qiskit import qpy

    name = "The QPY data" if isinstance(source, bytes) else os.fspath(source)
    data = source if isinstance(source, bytes) else _read(source)
    if not data.startswith(_MAGIC):
        raise UsageError(f"{name} is not QPY: it starts with {data[:12]!r}. Write it with qiskit.qpy.dump().")
    try:
        circuits = qpy.load(io.BytesIO(data))
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # That is Rust's.
            raise
        cause = str(getattr(error, "message", error)).strip().partition("\n")[0].rstrip(".")[:300]
        raise UsageError(
            f"{name} cannot be read as QPY: {cause}. If a newer Qiskit wrote it, upgrade; else write it"
            " again, and keep it as a binary file."
        ) from None
    if len(circuits) != 1:
        raise UsageError(
            f"{name} holds {len(circuits)} circuits, and a check takes one. Load them with qiskit.qpy.load(),"
            " and give each in turn."
        )
    return circuits[0]


def _read(source: str | os.PathLike[str]) -> bytes:
    try:
        with Path(source).open("rb") as file:
            if file.peek(2).startswith(_GZIP_MAGIC):
                data = gzip.GzipFile(fileobj=file).read(MAX_QPY_BYTES + 1)
            else:
                data = file.read(MAX_QPY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(
            f"Cannot read the QPY file {os.fspath(source)!r}: {cause}. Give the path of a whole file."
        ) from None
    if len(data) > MAX_QPY_BYTES:
        raise LimitError(f"{source} is over the limit of {MAX_QPY_BYTES:,} bytes. Test a smaller part.")
    return data
