"""Write the manual's tables from the code: `python .ci/tables.py`.

Each stands between the lines `<!-- from the code: NAME -->` and `<!-- end -->`. NAME is a key of `TABLES`, or
a public module, for a list of its names. On the site, their docstrings take the place of that list.
"""

import ast
import importlib
import inspect
import os
import re
from pathlib import Path

from pytest_qomino._core import limits, settings
from pytest_qomino._plugin import options

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/reference/*.md"))
BLOCK = re.compile(r"(<!-- from the code: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

ROWS = {
    "Circuits and files": {
        "Any circuit": "{MAX_QUBITS} qubits, and {MAX_INSTRUCTIONS} instructions when unrolled",
        "Nesting": "Control flow {MAX_NESTED_BLOCKS} deep. Definitions about 300, by Python's own limit.",
        "A fractional power of a gate": "{MAX_POWER_QUBITS} qubits",
        "Your own gate": "{MAX_OWN_GATE_QUBITS} qubits, to compare its matrix with its definition",
        "From another framework": (
            "A matrix of {MAX_CONVERTED_MATRIX_QUBITS} qubits, and a condition on {MAX_CONDITION_BITS} bits"
        ),
        "OpenQASM": (
            "{MAX_QASM_BYTES} bytes with its includes, numbers of {MAX_NUMBER_BITS} bits, and"
            " {MAX_BIT_READS} reads of bits in one expression"
        ),
        "QPY": "{MAX_QPY_BYTES} bytes, unpacked",
        "A calibration": "{MAX_CALIBRATION_BYTES} bytes",
    },
    "The exact check": {
        "Any circuit": "{NARROW_WIRES} qubits. Wider ones need a row below, or an engine of their kind.",
        "A statevector": "{MAX_STATEVECTOR_WIRES} qubits, and gates times amplitudes {MAX_STATEVECTOR_WORK}",
        "Clifford gates": "Any width. The effect of all other gates must fit {MAX_ACTIVE_QUBITS} qubits.",
        "A matrix product state": "Bonds of {MAX_BOND}",
        "Against a reference circuit": "Any width, if they are [built alike](../methods/equivalence.md)",
        "Branches of measurements": (
            "{MAX_BRANCHES}, fewer above 13 qubits, and {MAX_WIDE_BRANCHES} without a statevector. Clifford"
            " gates with Paulis conditioned on parities make none."
        ),
        "Loops that are not unrolled": (
            "{MAX_LOOP_ROUNDS} rounds each, and {MAX_ROUNDS_IN_ALL} in all. More is refused on a device too,"
            " unless `exact=False`."
        ),
    },
    "Expectations": {
        "Amplitudes": "{MAX_STATEVECTOR_WIRES} qubits, or {MAX_WIDE_TERMS} sparse terms",
        "A matrix": (
            "{MAX_MATRIX_QUBITS} qubits; {MAX_COMPARED_MATRIX_QUBITS} to resolve a difference near"
            " `min_fidelity`"
        ),
        "A channel": "{MAX_CHANNEL_QUBITS} qubits, unless it is `Kraus` or `Stinespring`",
        "`atol`, `BlockEncoding`": (
            "A state of {MAX_STATEVECTOR_WIRES} qubits, or a matrix of {MAX_MATRIX_QUBITS}. An ancilla counts"
            " half."
        ),
        "`DensityMatrix`": "{MAX_DENSITY_QUBITS} qubits; {MAX_DENSITY_QUBITS_BY_MEANS} without a statevector",
        "`Distribution`, `MostLikely`": (
            "{MAX_OUTCOMES} outcomes of a reference. Without a statevector, {MAX_SEARCH_STEPS} steps of"
            " search."
        ),
        "`TruthTable`": (
            "{MAX_ROWS} rows. Unless the circuit is nearly classical, rows times instructions"
            " {MAX_ROW_STEPS}."
        ),
        "`Computes`, if wide": "{MAX_CLUSTER_AMPLITUDES} amplitudes for the qubits that are entangled",
        "A proof of `Computes`": (
            "{MAX_LISTED_BITS} bits of input; or {MAX_TRACED_PATHS} ways through the function and"
            " {MAX_DIAGRAM_NODES} nodes of diagrams. Past that, {NUM_TESTED_INPUTS} inputs are tested."
        ),
        "`Expectation`": "{MAX_PAULI_TERMS} Pauli terms, or {MAX_WIDE_CONES} with wide light cones",
        "`Flows`": "{MAX_FLOW_INPUTS} qubits that do not start in 0, unless the circuit is nearly Clifford",
        "`Evolves`, `Conserves`": (
            "Matrix gates of {MAX_CARRIED_GATE_QUBITS} qubits. Sums of {MAX_CARRIED_TERMS} terms, over"
            " {MAX_CARRYING_WORK} microseconds of estimated work."
        ),
        "Their commutators": "{MAX_COMMUTATORS}, among {MAX_COMPARED_STRINGS} pairs of strings",
        "A code's `distance`": (
            "Instructions on {MAX_FAULT_QUBITS} qubits, and {MAX_DISTANCE_STEPS} steps of search"
        ),
    },
    "Under noise": {
        "One look, by an estimate": (
            "{MAX_SECONDS} seconds; {MAX_EVOLUTION_SECONDS} for each input of a proved `Evolves`"
        ),
        "A fake device": "{MAX_LIVE_QUBITS} qubits in use at once, or any Clifford circuit",
        "Aer": "{MAX_AER_QUBITS} qubits, or bonds of {MAX_NOISY_BOND}",
        "A loop": "{MAX_NOISY_ROUNDS} rounds",
        "A matrix gate": "{MAX_NOISY_MATRIX_QUBITS} qubits",
        "Entangled amplitudes": "{MAX_GENERIC_QUBITS} qubits, unless sparse or a stabilizer state",
        "A reference that measures midway, resets or is a channel": "{MAX_COUNTED_QUBITS} compared qubits",
        "`Expectation`": "{MAX_GROUPS} choices of axes, or {MAX_CONES} light cones",
    },
}


class Declarations:
    """Stands in for pytest's parser, and keeps what the plugin declares."""

    def __init__(self) -> None:
        self.flags: dict[str, dict] = {}
        self.ini_keys: dict[str, str] = {}

    def getgroup(self, *names: str) -> "Declarations":
        return self

    def addoption(self, flag: str, **keywords: object) -> None:
        self.flags[flag] = keywords

    def addini(self, key: str, text: str, **keywords: object) -> None:
        self.ini_keys[key] = text


def declared() -> Declarations:
    options.add_options(declarations := Declarations())
    return declarations


def table(*rows: tuple[str, ...]) -> str:
    head, *body = (f"| {' | '.join(cells)} |\n" for cells in rows)
    return "".join([head, "|---" * len(rows[0]) + "|\n", *body])


def with_code(text: str) -> str:
    """Mark up a sentence of `pytest --help`, in which quotes stand for code."""
    text = re.sub(r"(?<!\w)'([^']+)'", r'`"\1"`', text.replace("%%", "%"))
    return re.sub(r"(?<![\w`])(--[\w-]+|\w+_\w+|\w+:[\w/*]+(?:\.\w+)?)(?![\w\"`])", r"`\1`", text)


def settings_table() -> str:
    rows = []
    for name in settings.NAMES:
        value = getattr(settings.DEFAULTS, name)
        default = "" if value is None else f"`{value!r}`".replace("'", '"')
        rows.append((f"`{name}`", default, with_code(settings.help_text(name, with_default=False))))
    return table(("Setting", "Default", "Meaning"), *rows)


def flags_table() -> str:
    of_settings = set(map(settings.flag, settings.NAMES))
    rows = []
    for flag, keywords in declared().flags.items():
        if flag not in of_settings:
            value = ",".join(keywords.get("choices", ())) or keywords.get("metavar", "")
            rows.append((f"`{f'{flag} {value}'.strip()}`", with_code(keywords["help"])))
    return table(("Flag", "Meaning"), *rows)


def ini_keys_table() -> str:
    keys = declared().ini_keys
    own = [key for key in keys if key.removeprefix("qomino_") not in settings.NAMES]
    return table(("Ini key", "Meaning"), *((f"`{key}`", with_code(keys[key])) for key in own))


def written(number: int) -> str:
    if number > 100_000 and number.bit_count() == 1:
        return f"2^{number.bit_length() - 1}"
    return f"{number:,}"


def limits_tables() -> str:
    numbers = {name: written(value) for name, value in vars(limits).items() if name.isupper()}
    sections = []
    for title, rows in ROWS.items():
        cells = [(what, text.format(**numbers)) for what, text in rows.items()]
        sections.append(f"## {title}\n\n{table(('What', 'Limit'), *cells)}")
    return "\n".join(sections)


def source_of(module: str, name: str) -> Path:
    """Return the file that defines a public name. Some set their `__module__` to the public one."""
    value = inspect.unwrap(getattr(importlib.import_module(module), name))
    file = Path(inspect.getfile(value))
    if file.name != "__init__.py":
        return file
    if (stub := file.with_suffix(".pyi")).exists():
        file = stub
    imports = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom))
    origin = next(node.module for node in imports if name in (alias.name for alias in node.names))
    return Path(inspect.getfile(importlib.import_module(origin)))


def names_list(module: str) -> str:
    links = []
    for name in importlib.import_module(module).__all__:
        path = Path(os.path.relpath(source_of(module, name), ROOT)).as_posix()
        links.append(f"[`{name}`](../../{path})")
    return "Each docstring has the arguments and an example:\n" + ",\n".join(links) + ".\n"


TABLES = {
    "settings": settings_table,
    "flags": flags_table,
    "ini keys": ini_keys_table,
    "limits": limits_tables,
}


def updated(page: str) -> str:
    """Return the page with its tables as the code has them."""

    def block(match: re.Match[str]) -> str:
        start, name, end = match.groups()
        return f"{start}\n{TABLES[name]() if name in TABLES else names_list(name)}\n{end}"

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    for file in PAGES:
        file.write_text(updated(file.read_text(encoding="utf-8")), encoding="utf-8")
