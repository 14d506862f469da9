"""Write the manual's table of limits from `pytest_qomino/_core/limits.py`: `python .ci/limits.py`."""

import re
from pathlib import Path

from pytest_qomino._core import limits

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "checks.md"
HEAD = "| What | Limit |\n|---|---|\n"
ROWS = {
    "Any circuit": (
        "{MAX_QUBITS} qubits; {MAX_INSTRUCTIONS} instructions, unrolled; control flow nested"
        " {MAX_NESTED_BLOCKS} deep; definitions nested as deep as Python's recursion limit allows, about 300."
        " A fractional power of a gate: {MAX_POWER_QUBITS} qubits."
    ),
    "Files": (
        "OpenQASM: {MAX_QASM_BYTES} bytes with its includes, numbers of {MAX_NUMBER_BITS} bits, and"
        " {MAX_BIT_READS} reads of bits in one expression. QPY: {MAX_QPY_BYTES} bytes, unpacked."
    ),
    "Gates that are not Qiskit's": (
        "{MAX_OWN_GATE_QUBITS} qubits, to compare a gate's matrix with its definition, or to find how fast a"
        " parameter turns it. From another framework: a matrix of {MAX_CONVERTED_MATRIX_QUBITS} qubits, and a"
        " condition on {MAX_CONDITION_BITS} bits."
    ),
    "[Exact check](../methods/engines.md)": (
        "Any circuit of {NARROW_WIRES} qubits. Wider: Clifford gates and stabilizer states, with other gates"
        " whose effect fits {MAX_ACTIVE_QUBITS} qubits; or a matrix product state with bonds up to"
        " {MAX_BOND}; or {MAX_STATEVECTOR_WIRES} qubits with gates times amplitudes up to"
        " {MAX_STATEVECTOR_WORK}."
    ),
    "Branches of measurements and resets": (
        "{MAX_BRANCHES}, fewer above 13 qubits; {MAX_WIDE_BRANCHES} without a statevector. Clifford gates"
        " with Paulis conditioned on parities make none."
    ),
    "Loops that are not unrolled": (
        "{MAX_LOOP_ROUNDS} rounds each, and {MAX_ROUNDS_IN_ALL} in all. More is always refused, unless"
        " `exact=False` hides it. Under noise, {MAX_NOISY_ROUNDS} rounds."
    ),
    "Amplitudes": "{MAX_STATEVECTOR_WIRES} qubits; past that, {MAX_WIDE_TERMS} sparse terms",
    "`Unitary`, `Equivalent`": (
        "A matrix of {MAX_MATRIX_QUBITS} qubits; a channel that is not `Kraus` or `Stinespring`,"
        " {MAX_CHANNEL_QUBITS}. Any circuit that a statevector holds, or any Clifford. A difference near"
        " `min_fidelity` can be resolved up to {MAX_COMPARED_MATRIX_QUBITS} qubits. Under noise, a reference"
        " that is more than gates and final measurements: {MAX_COUNTED_QUBITS} compared qubits."
    ),
    "Those or a state, against a reference circuit": (
        "Any width, if the two are [built alike](../methods/equivalence.md#limits), as a transpiled or"
        " refactored circuit and its source are. `Equivalent` takes"
        " [dynamic ones](../methods/beyond-unitaries.md#wide-circuits) too."
    ),
    "`atol`, `BlockEncoding`": (
        "2^{MAX_STATEVECTOR_WIRES} numbers: a state of {MAX_STATEVECTOR_WIRES} qubits, or a matrix of"
        " {MAX_MATRIX_QUBITS}. An ancilla counts half as much as a matrix's qubit."
    ),
    "`DensityMatrix`": (
        "{MAX_DENSITY_QUBITS} qubits; {MAX_DENSITY_QUBITS_BY_MEANS} where no statevector holds the circuit"
    ),
    "`Distribution`, `MostLikely`": (
        "{MAX_OUTCOMES} outcomes of a reference circuit. Without a statevector, {MAX_SEARCH_STEPS} steps in"
        " the search for outcomes."
    ),
    "`TruthTable`": (
        "{MAX_ROWS} rows. They run all at once if the circuit stays nearly classical. If not, rows times"
        " instructions may reach {MAX_ROW_STEPS}."
    ),
    "`Computes`": (
        "Narrow, or nearly classical: entangled qubits may have {MAX_CLUSTER_AMPLITUDES} amplitudes in all"
        " their cases. A proof takes {MAX_LISTED_BITS} bits of input, or else {MAX_TRACED_PATHS} ways through"
        " the function and {MAX_DIAGRAM_NODES} nodes of decision diagrams. Past that, {NUM_TESTED_INPUTS}"
        " inputs are tested."
    ),
    "`Expectation`": (
        "{MAX_PAULI_TERMS} Pauli terms, or {MAX_WIDE_CONES} if only wide light cones hold them; under noise"
        " {MAX_GROUPS} choices of axes, or {MAX_CONES} light cones"
    ),
    "`Flows`": "{MAX_FLOW_INPUTS} qubits that do not start in 0, unless the circuit is nearly Clifford",
    "`Evolves`, `Conserves`": (
        "A matrix gate of {MAX_CARRIED_GATE_QUBITS} qubits. A Pauli sum may grow to {MAX_CARRIED_TERMS}"
        " terms, over {MAX_CARRYING_WORK} microseconds of estimated work. {MAX_COMMUTATORS} commutators,"
        " among {MAX_COMPARED_STRINGS} pairs of strings. On a simulated device, a proved `Evolves` may take"
        " {MAX_EVOLUTION_SECONDS} seconds for each input, by an estimate."
    ),
    "`Detectors` with `distance`": (
        "Instructions on {MAX_FAULT_QUBITS} qubits. Where a fault flips more than two detectors,"
        " {MAX_DISTANCE_STEPS} steps of search."
    ),
    "[Simulated shots](../methods/devices.md)": (
        "{MAX_SECONDS} seconds for one look, by an estimate. On a fake device: {MAX_LIVE_QUBITS} qubits in"
        " the statevector at once, or a Clifford circuit of any width. On Aer: {MAX_AER_QUBITS} qubits, or a"
        " matrix product state with bonds up to {MAX_NOISY_BOND}."
    ),
    "Under noise": (
        "An entangled group given as amplitudes: {MAX_GENERIC_QUBITS} qubits, unless it is a stabilizer or"
        " sparse state. A matrix gate: {MAX_NOISY_MATRIX_QUBITS}."
    ),
}


def written(number: int) -> str:
    if number > 100_000 and number.bit_count() == 1:
        return f"2^{number.bit_length() - 1}"
    return f"{number:,}"


def updated(page: str) -> str:
    """Return the page with its table as the code has it."""
    numbers = {name: written(value) for name, value in vars(limits).items() if name.isupper()}
    rows = "".join(f"| {what} | {text.format(**numbers)} |\n" for what, text in ROWS.items())
    page, count = re.subn(re.escape(HEAD) + r"(\|.*\n)*", lambda _: HEAD + rows, page)
    if count != 1:
        raise SystemExit(f"{PAGE} must have one table of limits, and has {count}.")
    return page


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
