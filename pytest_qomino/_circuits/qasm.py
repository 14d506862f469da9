"""OpenQASM 2 and 3, as text or in a file."""

import os
import re
from pathlib import Path

from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.library import CSdgGate, CSGate

from pytest_qomino._circuits.gate_names import usable_name
from pytest_qomino._circuits.qasm2_lines import with_lines
from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.limits import MAX_QASM_BYTES

_LIBRARIES = {"2": "qelib1.inc", "3": "stdgates.inc"}
_QUANTINUUM = {"hqslib1.inc", "hqslib1_dev.inc"}
_COMMENT = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
_VERSION = re.compile(r"\s*OPENQASM\s+(\d+)")


def _keyword(word: str, then: str) -> re.Pattern[str]:
    """Return the pattern of a whole word and what follows. One that starts with a letter is found fast."""
    return re.compile(rf"{word}(?<!\w{word}){then}")


_INCLUDE = _keyword("include", r"""\s*["']([^"'\n]+)["']\s*;""")
_GATE_NAME = _keyword("gate", r"\s+(\w+)")
_GATE = _keyword("gate", r"\s+(\w+)[^{};]*\{([^{}]*)\}")
_REGISTER_NAME = re.compile(r"reg(?<=\b[qc]reg)\s+(\w+)")
_HUGE_INDEX = re.compile(r"\[\s*([1-9]\d{6,})\s*\]")
_BEYOND_VERSION_2 = (
    re.compile(r"=(?<![=!<>]=)(?!=)"),  # An assignment.
    _keyword("if", r"\s*\((?!\s*\w+\s*==\s*\d+\s*\))"),  # A condition other than `register == number`.
)
_GLOBAL_PHASE = re.compile(r"[;}]\s*gphase\s*\(")  # PennyLane writes it in version 2.
_PULSES = (_keyword("defcal", r"\s+\w"), _keyword("cal", r"\s*\{"))
_TEXT = "The OpenQASM text"


def is_qasm(source: object) -> bool:
    """Tell OpenQASM, or the path of a file of it, from a state's label."""
    if isinstance(source, str):
        return ";" in source or re.search(r"\.qasm\d?$", source, re.IGNORECASE) is not None
    return isinstance(source, os.PathLike)


def load_qasm(source: str | os.PathLike[str]) -> QuantumCircuit:
    """Return the circuit in `source`: text if it has a semicolon or a line break, and else a path."""
    if isinstance(source, str) and (";" in source or "\n" in source):
        text = source.removeprefix("\ufeff")
        return _parse(_expanded(text, _TEXT, folder=Path(), open_files=()), _TEXT)
    path = Path(source)
    text = _read(path, "Give the path of a file, OpenQASM text, or a QuantumCircuit.")
    return _parse(_expanded(text, str(path), folder=path.parent, open_files=(path.resolve(),)), str(path))


def _read(path: Path, advice: str) -> str:
    try:
        if path.stat().st_size > MAX_QASM_BYTES:
            raise LimitError(f"{path} is over the limit of {MAX_QASM_BYTES:,} bytes. Test a smaller part.")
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
        size += len(inner)
        if size > MAX_QASM_BYTES:
            raise LimitError(f"With its includes, {name} is over the limit of {MAX_QASM_BYTES:,} bytes.")
        return inner.replace("\n", " ") + "\n" * match[0].count("\n")

    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\N{NO-BREAK SPACE}", " ")
    return _INCLUDE.sub(included, _COMMENT.sub(_blanked, text))


def _blanked(match: re.Match[str]) -> str:
    """Return a comment as its line breaks, and a string as it is."""
    if match[0].startswith('"'):
        return match[0]
    return "\n" * match[0].count("\n") + " "


def _parse(text: str, name: str) -> QuantumCircuit:
    if not text.strip():
        raise UsageError(f"{name} holds no program. Give OpenQASM 2 or 3.")
    if huge := _HUGE_INDEX.search(text):  # Qiskit would fill the memory, or panic.
        raise LimitError(f"{name} has the size or index {shown(huge[1])}. Keep each under a million.")
    libraries = set(_INCLUDE.findall(text))
    version = _version(text, name, libraries)
    try:
        if version == "2" and not libraries & _QUANTINUUM and not _is_beyond_version_2(text):
            text = _with_usable_names(text)
            return with_lines(_parse_version_2(text), text, _file_of(name), _parse_version_2)
        return _parse_version_3(text, name, version)
    except (UsageError, ModuleNotFoundError):
        raise
    except RecursionError:
        raise LimitError(f"{name} nests its gates, calls or expressions too deeply. Flatten it.") from None
    except Exception as error:  # The OpenQASM 3 parser raises many unrelated types.
        cause = _cause(error)
    if not re.search("not defined|before definition", cause):
        advice = "Mend that place."
    elif libraries:
        advice = "Define it before it is used."
    else:
        advice = f'For the standard gates, start with: OPENQASM {version}.0; include "{_LIBRARIES[version]}";'
    raise UsageError(f"{name} cannot be read as OpenQASM {version}: {cause}. {advice}")


def _version(text: str, name: str, libraries: set[str]) -> str:
    """Return the version that a program declares, or else that its libraries or registers show."""
    if declared := _VERSION.match(text):
        version = declared[1]
    elif libraries:
        version = "3" if libraries == {_LIBRARIES["3"]} else "2"
    else:
        version = "2" if re.search(r"\bqreg\b", text) else "3"
    if version not in _LIBRARIES:
        raise UsageError(f"{name} declares OpenQASM {version}. Only versions 2 and 3 can be read.")
    foreign = libraries - {_LIBRARIES[version]}
    if version == "2":
        foreign -= _QUANTINUUM
    if foreign:
        raise UsageError(
            f"{name} is OpenQASM {version}, but includes {min(foreign)}, which is for the other version. "
            f"Include {_LIBRARIES[version]} instead."
        )
    return version


def _is_beyond_version_2(text: str) -> bool:
    if "gphase" in text and _GLOBAL_PHASE.search(text):
        return True
    return any(pattern.search(text) for pattern in _BEYOND_VERSION_2)


def _with_usable_names(text: str) -> str:
    for name in set(_GATE_NAME.findall(text)):
        new_name = usable_name(name)
        if new_name != name:
            while new_name in text:
                new_name += "_"
            text = re.sub(rf"\b{name}\b", new_name, text)
    return text


def _parse_version_2(text: str) -> QuantumCircuit:
    # A legacy gate would override the file's own gate of that name, and hide a bug in it; and it would clash
    # with a register called p or u.
    declared = {*_GATE_NAME.findall(text), *_REGISTER_NAME.findall(text)}
    of_pytket = [
        qasm2.CustomInstruction("cs", num_params=0, num_qubits=2, constructor=CSGate, builtin=True),  # type: ignore[arg-type]
        qasm2.CustomInstruction("csdg", num_params=0, num_qubits=2, constructor=CSdgGate, builtin=True),  # type: ignore[arg-type]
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
    from pytest_qomino._circuits.qasm3.reader import read

    _refuse_huge_gates(text)
    if version == "2" and (opaque := re.search(r"\bopaque\s+(\w+)", text)):
        raise UsageError(
            f"{name}, line {_line_of(opaque)}: the gate {opaque[1]!r} is opaque. Give it a definition."
        )
    for pattern in _PULSES:  # They have a grammar of their own, which the parser may not know.
        if pulses := pattern.search(text):
            raise _lacking(name, _line_of(pulses), "pulses, in a cal or defcal")
    if declared := _VERSION.match(text):
        text = text[: declared.start(1)] + "3" + text[declared.end(1) :]
    try:
        return read(text, _file_of(name), is_version_2=version == "2")
    except Lacking as lacking:
        raise _lacking(name, lacking.line, lacking) from None
    except Ambiguous as ambiguous:
        raise UsageError(f"{name}, line {ambiguous.line}, can be read in two ways: {ambiguous}.") from None


def _refuse_huge_gates(text: str) -> None:
    """Refuse definitions that unroll past the limit, before they are unrolled."""
    sizes: dict[str, int] = {}
    for gate, body in _GATE.findall(text):
        from_calls = sum(sizes[word] - 1 for word in re.findall(r"\w+", body) if word in sizes)
        sizes[gate] = refuse_past_limit(max(1, body.count(";") + from_calls))


def _file_of(name: str) -> str:
    return "<OpenQASM>" if name == _TEXT else name


def _line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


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
