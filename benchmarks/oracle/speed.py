"""CPU time of a passing noisy test against plain Aer: `python -m benchmarks.oracle.speed --data FOLDER`."""

import argparse

import pandas as pd
from qiskit import QuantumCircuit, transpile
from qiskit_aer import AerSimulator

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.oracle import cases
from benchmarks.oracle.programs import PROGRAMS, WIDTH, Case
from pytest_qomino import check
from pytest_qomino._states.inverses import invert
from pytest_qomino._states.state import State
from tests.twins.fakes import fake_backend

DEVICE = "fake_almaden"


def on_aer(case: Case) -> None:
    """What a user would write by hand, with our W for free."""
    circuit = QuantumCircuit(WIDTH)
    for piece in (
        invert(State.basis(case.initial, WIDTH), 1e-9).preparation(),
        case.circuit,
        invert(State.from_vector(case.expected), 1e-9).circuit,
    ):
        circuit.compose(piece, inplace=True)
        circuit.barrier()
    circuit.measure_all()
    backend = fake_backend(DEVICE)
    compiled = transpile(circuit, backend, optimization_level=1, seed_transpiler=0)
    AerSimulator.from_backend(backend, max_parallel_threads=1).run(compiled, shots=1024).result().get_counts()


def measure(data: str, case: str) -> Row:
    """Time one case both ways."""
    built = cases.build(data, case)
    ours, verdict = cpu_seconds(
        lambda: check(built.circuit, built.expected, initial=built.initial, backend=DEVICE)
    )
    aer, _ = cpu_seconds(lambda: on_aer(built))
    return {"passed": verdict.passed, "shots": verdict.shots, "ours_seconds": ours, "aer_seconds": aer}


def main() -> None:
    """Print the ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help=cases.DATA_HELP)
    parser.add_argument("--cases", type=int, default=6, help="correct cases of each program but DO")
    options = parser.parse_args()
    names = [
        name
        for program in PROGRAMS
        if program != "DO"
        for name in cases.sample_names(options.data, program, 2 * options.cases, "speed")
        if cases.is_correct(options.data, name)
    ]
    warm_up = PROGRAMS["LPR"](0, {"slop": 1, "offset": 1, "number": 5})
    check(warm_up.circuit, warm_up.expected, initial=warm_up.initial, backend=DEVICE)
    on_aer(warm_up)
    tasks = [{"data": options.data, "case": name} for name in names]
    rows = pd.DataFrame(run_tasks(measure, tasks, RESULTS / "oracle-speed.jsonl"))
    rows = rows.assign(
        program=rows["case"].str.partition("/")[0], ratio=rows["aer_seconds"] / rows["ours_seconds"]
    )
    passing, columns = rows[rows["passed"]], ["shots", "ours_seconds", "aer_seconds", "ratio"]
    print(f"Medians of the {len(passing)} cases of {len(rows)} that pass on {DEVICE}:")
    print(pd.concat([passing, passing.assign(program="all")]).groupby("program")[columns].median().round(4))
    print(f"Ratio of the total times: {passing['aer_seconds'].sum() / passing['ours_seconds'].sum():.0f}")


if __name__ == "__main__":
    main()
