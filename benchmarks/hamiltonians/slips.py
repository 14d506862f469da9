"""Are one-line slips in wide circuits proved a bug, and is their line named?

python -m benchmarks.hamiltonians.slips [--num-slips 200] [--tuning-only]

Dense matrices label each slip, from the same source on six qubits.
"""

import argparse
import ast
import contextlib
import inspect
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from random import Random

from qiskit import QuantumCircuit
from qiskit.circuit.exceptions import CircuitError
from qiskit.circuit.library import XXMinusYYGate
from qiskit.quantum_info import Operator

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.hamiltonians import families
from benchmarks.hamiltonians.families import FAMILIES, Family
from pytest_qomino import Conserves, Evolves, UsageError, check
from pytest_qomino._gate_calls.recording import recording
from tests.twins import hamiltonians as dense
from tests.twins.hamiltonians import TIME

NARROW = 6
FILE = "family.py"
ALIKE = (
    ("rx", "ry", "rz"),
    ("p", "rx"),
    ("rxx", "ryy", "rzz", "rzx"),
    ("cp", "crz", "cry", "crx"),
    ("cx", "cz", "swap"),
    ("h", "s", "sdg", "x", "t"),
)


def slips_of(line: str) -> Iterator[str]:
    """Yield the line with a gate left out, renamed, on other qubits or at another angle."""
    indent, statement = line[: -len(line.lstrip())], line.strip()
    if not statement.startswith("qc."):
        return
    call = ast.parse(statement).body[0].value
    name, arguments = call.func.attr, [ast.unparse(argument) for argument in call.args]

    def written(name: str, arguments: list[str]) -> str:
        return f"{indent}qc.{name}({', '.join(arguments)})"

    yield f"{indent}pass"
    for other in sorted({other for group in ALIKE if name in group for other in group} - {name}):
        yield written(other, arguments)
    if name == "append":
        yield line.replace("XXPlusYYGate", "XXMinusYYGate")
        return
    has_angle = name.startswith(("r", "cr", "cp", "p"))
    angles, qubits = (arguments[:1], arguments[1:]) if has_angle else ([], arguments)
    for angle in angles:
        for wrong in (f"-({angle})", f"2 * ({angle})", f"({angle}) / 2"):
            yield written(name, [wrong, *qubits])
    if len(qubits) == 2:
        yield written(name, [*angles, *reversed(qubits)])
    if not qubits[-1].startswith("["):
        yield written(name, [*angles, *qubits[:-1], f"({qubits[-1]} + 1) % n"])


def built(family: Family, width: int, number: int = 0, line: str | None = None) -> QuantumCircuit:
    """Return the family's circuit, with `line` in place of its line of that `number`."""
    lines = inspect.getsource(family.build).splitlines()
    if line is not None:
        lines[number - 1] = line
    namespace = {**vars(families), "XXMinusYYGate": XXMinusYYGate}
    exec(compile("\n".join(lines), FILE, "exec"), namespace)
    circuit = QuantumCircuit(width)
    with recording(lambda file: FILE if file == FILE else None):
        namespace[family.build.__name__](circuit, width, TIME if family.order else family.time)
    return circuit


def is_right(family: Family, circuit: QuantumCircuit) -> bool:
    operator = family.operator(NARROW)
    if family.order:
        return bool(max(dense.order_errors(circuit, operator, family.order)) < 1e-6)
    if family.min_fidelity:
        angle = dense.worst_angle(circuit, operator, family.time) * family.width / NARROW  # It is extensive.
        return bool(angle < math.acos(math.sqrt(family.min_fidelity)))
    return bool(dense.commutator_norm(Operator(circuit).data, operator) < 1e-3)


def judged(family: Family, circuit: QuantumCircuit) -> tuple[str, list[str | None]]:
    operator = family.operator(family.width)
    try:
        if family.order:
            verdict = check(circuit, Evolves(operator, TIME, order=family.order))
        elif family.min_fidelity:
            verdict = check(circuit, Evolves(operator, family.time), min_fidelity=family.min_fidelity)
        else:
            verdict = check(circuit, Conserves(operator))
    except UsageError:
        return "refused", []
    return verdict.outcome, [suspect.place for suspect in verdict.suspects[:3]]


def measure(name: str, number: int, line: str | None) -> Row:
    family = FAMILIES[name]
    label = is_right(family, built(family, NARROW, number, line))
    circuit = built(family, family.width, number, line)
    seconds, (outcome, places) = cpu_seconds(lambda: judged(family, circuit))
    return {
        "is_right": label,
        "outcome": outcome,
        "is_named": f"{FILE}:{number}" in places,
        "seconds": seconds,
    }


def drawn(num_slips: int) -> list[Row]:
    """Return slips that still build a circuit. The families take turns, so a smaller draw starts a larger."""
    queues = []
    for name, family in FAMILIES.items():
        tasks = []
        for number, right in enumerate(inspect.getsource(family.build).splitlines(), 1):
            for line in slips_of(right):
                with contextlib.suppress(CircuitError):
                    built(family, NARROW, number, line)
                    tasks.append({"name": name, "number": number, "line": line})
        Random(name).shuffle(tasks)
        queues.append(tasks)
    return [task for tasks in itertools.zip_longest(*queues) for task in tasks if task][:num_slips]


def summary(title: str, rows: list[Row]) -> str:
    wrong = [row for row in rows if not row["is_right"]]
    outcomes = Counter(row["outcome"] for row in wrong)
    changed = [row for row in wrong if row["line"].strip() != "pass"]  # A line that is gone has no gate.
    harmless = [row["outcome"] for row in rows if row["is_right"]]
    cells = (
        f"{outcomes['bug']} of {len(wrong)}",
        outcomes["refused"],
        outcomes["pass"],
        f"{sum(row['is_named'] for row in changed)} of {len(changed)}",
        f"{harmless.count('pass')} of {len(harmless)}",
    )
    return f"| {title} | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-slips", type=int, default=200)
    parser.add_argument("--tuning-only", action="store_true", help="leave out the families that are held out")
    arguments = parser.parse_args()
    names = [name for name, one in FAMILIES.items() if not (arguments.tuning_only and one.is_held_out)]
    store = RESULTS / "hamiltonian-slips.jsonl"
    for row in run_tasks(measure, [{"name": name, "number": 0, "line": None} for name in names], store):
        assert (row["is_right"], row["outcome"]) == (True, "pass"), row
    rows = run_tasks(measure, [task for task in drawn(arguments.num_slips) if task["name"] in names], store)
    print("| family | proved a bug | refused | passed | line in the first three | harmless slips that pass |")
    print("|---|---|---|---|---|---|")
    for name in names:
        print(summary(name, [row for row in rows if row["name"] == name]))
    print(summary("for tuning", [row for row in rows if not FAMILIES[row["name"]].is_held_out]))
    print(summary("held out", [row for row in rows if FAMILIES[row["name"]].is_held_out]))
    print(summary("all", rows))
    seconds = sorted(row["seconds"] for row in rows)
    median = seconds[len(rows) // 2]
    print(f"\nWith suspects, a check takes {median:.2f} s in the median, and {seconds[-1]:.1f} s at most.")


if __name__ == "__main__":
    main()
