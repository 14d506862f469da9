"""OpenQASM 2 and 3, as text or in a file."""

import os
import re
from pathlib import Path

from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.library import CSdgGate, CSGate

from pytest_qomino._circuits.qasm2_lines import with_lines
from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._core.errors import LimitError, UsageError, shown

MAX_FILE_BYTES = 20_000_000
_LIBRARIES = {"2": "qelib1.inc", "3": "stdgates.inc"}
_QUANTINUUM = {"hqslib1.inc", "hqslib1_dev.inc"}
_COMMENT = re.compile(r'"[^"\n]*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_VERSION = re.compile(r"\s*OPENQASM\s+(\d+)")
_INCLUDE = re.compile(r"""\binclude\s*["']([^"'\n]+)["']\s*;""")
_DECLARED = re.compile(r"\b(?:gate|qreg|creg)\s+(\w+)")
_GATE = re.compile(r"\bgate\s+(\w+)[^{};]*\{([^{}]*)\}")
_HUGE_INDEX = re.compile(r"[\[$]\s*([1-9]\d{6,})")
# An assignment, a condition other than `register == number`, or the gphase that PennyLane writes.
_BEYOND_2 = re.compile(r"(?<![=!<>])=(?!=)|\bif\s*\((?!\s*\w+\s*==\s*\d+\s*\))|[;}]\s*gphase\s*\(")
_PULSES = re.compile(r"\bdefcal\s+\w|\bcal\s*\{")
_TEXT = "The OpenQASM text"


def is_qasm(source: object) -> bool:
    """Tell OpenQASM, or the path of a file of it, from a state's label."""
    return isinstance(source, os.PathLike) or (
        isinstance(source, str) and (";" in source or re.search(r"\.qasm\d?$", source, re.I) is not None)
    )


def load_qasm(source: str | os.PathLike[str]) -> QuantumCircuit:
    """Return the circuit in `source`: text if it has a semicolon or a line break, and else a path."""
    if isinstance(source, str) and (";" in source or "\n" in source):
        name = _TEXT
        return _parse(_expanded(source.removeprefix("\ufeff"), name, Path(), ()), name)
    path = Path(source)
    text = _read(path, "Give the path of a file, OpenQASM text, or a QuantumCircuit.")
    return _parse(_expanded(text, str(path), path.parent, (path.resolve(),)), str(path))


def _read(path: Path, advice: str) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes. Test a smaller part.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read the OpenQASM file {str(path)!r}: {error.strerror}. {advice}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _expanded(text: str, name: str, folder: Path, open_files: tuple[Path, ...]) -> str:
    """Return `text` without comments, and with the user's own includes in place. Lines keep their numbers.

    Qiskit's OpenQASM 2 reader refuses block comments and any that is not ASCII. Ours of OpenQASM 3 knows
    no includes but the libraries.
    """
    if "\0" in text:
        raise UsageError(f"{name} holds NUL characters, as UTF-16 text does. Save it as UTF-8.")
    size = len(text)

    def included(match: re.Match[str]) -> str:
        nonlocal size
        if match[1] in (*_LIBRARIES.values(), *_QUANTINUUM):
            return match[0]
        path = folder / match[1]
        advice = f"{name} includes it. Put it there, or export with qelib1.inc or stdgates.inc alone."
        inner = _read(path, advice)
        if path.resolve() in open_files:
            raise UsageError(f"{path} includes itself, by way of {name}. Take that include out.")
        inner = _expanded(inner, str(path), path.parent, (*open_files, path.resolve()))
        if (size := size + len(inner)) > MAX_FILE_BYTES:
            raise LimitError(f"With its includes, {name} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        return inner.replace("\n", " ") + "\n" * match[0].count("\n")

    text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    text = _COMMENT.sub(lambda m: m[0] if m[1] is None else "\n" * m[1].count("\n") + " ", text)
    return _INCLUDE.sub(included, text)


def _parse(text: str, name: str) -> QuantumCircuit:
    if not text.strip():
        raise UsageError(f"{name} holds no program. Give OpenQASM 2 or 3.")
    if huge := _HUGE_INDEX.search(text):  # Qiskit would fill the memory, or panic.
        raise LimitError(f"{name} has the size or index {shown(huge[1])}. Keep each under a million.")
    libraries = set(_INCLUDE.findall(text))
    declared = _VERSION.match(text)
    looks_like_2 = libraries - {_LIBRARIES["3"]} if libraries else re.search(r"\bqreg\b", text)
    version = declared[1] if declared else "2" if looks_like_2 else "3"
    if version not in _LIBRARIES:
        raise UsageError(f"{name} declares OpenQASM {version}. Only versions 2 and 3 can be read.")
    if foreign := libraries - {_LIBRARIES[version], *(_QUANTINUUM if version == "2" else ())}:
        raise UsageError(
            f"{name} is OpenQASM {version}, but includes {foreign.pop()}, which is for the other version. "
            f"Include {_LIBRARIES[version]} instead."
        )
    try:
        if version == "2" and not libraries & _QUANTINUUM and not _BEYOND_2.search(text):
            file = "<OpenQASM>" if name == _TEXT else name
            return with_lines(_parse_version_2(text), text, file, _parse_version_2)
        return _parse_version_3(text, name, version)
    except UsageError:
        raise
    except RecursionError:
        raise LimitError(f"{name} nests its gates, calls or expressions too deeply. Flatten it.") from None
    except ModuleNotFoundError:
        raise
    except Exception as error:  # The OpenQASM 3 parser raises many unrelated types.
        cause = _cause(error)
    is_undefined = re.search("not defined|before definition", cause)
    advice = (
        "Mend that place."
        if not is_undefined
        else "Define it before it is used."
        if libraries
        else f'For the standard gates, start with: OPENQASM {version}.0; include "{_LIBRARIES[version]}";'
    )
    raise UsageError(f"{name} cannot be read as OpenQASM {version}: {cause}. {advice}")


def _parse_version_2(text: str) -> QuantumCircuit:
    # A legacy gate would override the file's own gate of that name, and hide a bug in it; and it would clash
    # with a register called p or u.
    declared = set(_DECLARED.findall(text))
    of_pytket = [
        qasm2.CustomInstruction(kind().name, 0, 2, kind, builtin=True) for kind in (CSGate, CSdgGate)
    ]
    offered = [*qasm2.LEGACY_CUSTOM_INSTRUCTIONS, *of_pytket]
    return qasm2.loads(
        text,
        include_path=(),
        custom_instructions=[gate for gate in offered if gate.name not in declared],
        custom_classical=qasm2.LEGACY_CUSTOM_CLASSICAL,
    )


def _parse_version_3(text: str, name: str, version: str) -> QuantumCircuit:
    """The grammar of version 3 also covers what Cirq, PennyLane and pytket add to version 2."""
    sizes: dict[str, int] = {}
    for gate, body in _GATE.findall(text):  # Refuse before they are unrolled.
        inner = sum(sizes.get(word, 1) - 1 for word in re.findall(r"\w+", body))
        sizes[gate] = refuse_past_limit(max(1, body.count(";") + inner))
    if version == "2" and (opaque := re.search(r"\bopaque\s+(\w+)", text)):
        line = text.count("\n", 0, opaque.start()) + 1
        raise UsageError(f"{name}, line {line}: the gate {opaque[1]!r} is opaque. Give it a definition.")
    from pytest_qomino._circuits.qasm3.reader import circuit_of, parse

    if pulses := _PULSES.search(text):  # They have a grammar of their own, which the parser may not know.
        raise _lacking(name, text.count("\n", 0, pulses.start()) + 1, "pulses, in a cal or defcal")
    tree = parse(_VERSION.sub(lambda found: found[0][: -len(found[1])] + "3", text, count=1))
    try:
        return circuit_of(tree, "<OpenQASM>" if name == _TEXT else name, is_version_2=version == "2")
    except Lacking as lacking:
        raise _lacking(name, lacking.line, lacking) from None
    except Ambiguous as ambiguous:
        raise UsageError(f"{name}, line {ambiguous.line}, can be read in two ways: {ambiguous}.") from None


def _lacking(name: str, line: int | None, feature: object) -> UsageError:
    return UsageError(
        f"{name}, line {line}, uses a feature of OpenQASM that Qomino lacks: {feature}. That is no fault of"
        " the program. Test a part without it, or give a QuantumCircuit."
    )


def _cause(error: BaseException) -> str:
    """Return what a parser found, starting with the line where it tells one."""
    if isinstance(error, Invalid):
        return f"line {error.line}: {str(error).rstrip('.')}"
    inner = error.__cause__.args[0] if error.__cause__ and error.__cause__.args else None
    if token := getattr(inner, "offendingToken", None):
        return f"line {token.line}: unexpected {token.text!r}"
    message = getattr(error, "message", None) or str(error) or "a syntax error"
    return re.sub(r"^(?:<input>:|L)?(\d+)(?:,|:C)\d+:", r"line \1:", message.strip().rstrip("."))
