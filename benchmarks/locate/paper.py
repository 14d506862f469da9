"""The 30 mutants of the paper's benchmark: `python -m benchmarks.locate.paper --data FOLDER`."""

import argparse
import ast
import functools
from collections import defaultdict
from pathlib import Path

from benchmarks._runner import RESULTS, run_tasks
from benchmarks.locate import runs
from benchmarks.oracle import cases, programs
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._gate_calls.recording import recording

FILE = programs.__file__


def _arguments(program, mutant, row):
    case = programs.PROGRAMS[program](mutant, row)
    return case.circuit, case.expected, {"initial": case.initial}


def _gates_by_line(program, mutant, row):
    with recording(lambda file: "" if file == FILE else None):
        circuit = programs.PROGRAMS[program](mutant, row).circuit
    gates = defaultdict(list)
    for node in Outline(circuit).top.nodes:
        gates[int(node.place[1:])].append(
            (node.instruction.name, node.wires, node.instruction.operation.params)
        )
    return gates


def right_lines(program, mutant, rows):
    """Return the gate calls that add other gates than in the correct program. One that never runs counts
    as deleted, so the calls on either side stand for it."""
    right, running = set(), set()
    for row in rows:
        correct, faulty = (_gates_by_line(program, which, row) for which in (0, mutant))
        running |= faulty.keys()
        right |= {line for line in correct.keys() | faulty.keys() if correct[line] != faulty[line]}
    if not right & running:
        tree = ast.parse(Path(FILE).read_text(encoding="utf-8"))
        calls = sorted(
            n.lineno for n in ast.walk(tree) if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)
        )
        right |= {calls[calls.index(line) + step] for line in right for step in (-1, 1)}
    return right, len(running)


def measure(data, program, mutant, count):
    rows = cases._rows(data, program, mutant)
    chosen = [
        row for passes in (False, True) for row in [r for r in rows if bool(r["if_pass"]) == passes][:count]
    ]
    right, num_lines = right_lines(program, mutant, chosen)
    checks = [functools.partial(_arguments, program, mutant, row) for row in chosen]
    return runs.ranked(checks, right, FILE) | {"num_lines": num_lines}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help=cases.DATA_HELP)
    parser.add_argument(
        "--rows", type=int, default=3, help="failing tests for each mutant, of 25, and as many that pass"
    )
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder for stored rows")
    options = parser.parse_args()
    tasks = [
        {"data": options.data, "program": program, "mutant": mutant, "count": options.rows}
        for program in programs.PROGRAMS
        for mutant in cases.MUTANTS
    ]
    rows = run_tasks(measure, tasks, options.results / "locate-paper.jsonl")
    groups = {name: [row for row in rows if row["program"] == name] for name in programs.PROGRAMS}
    print(runs.table({"all": rows, **groups}), runs.totals(rows), sep="\n")
    print(f"Mutants in which at most three lines add gates: {sum(row['num_lines'] <= 3 for row in rows)}.")


if __name__ == "__main__":
    main()
