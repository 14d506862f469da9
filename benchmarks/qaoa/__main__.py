"""The evaluation of Trovato et al., with classical controls: fronts on flex, grep, gzip and sed."""

import json
from statistics import fmean

import qtcs
from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.qaoa import data as sir
from benchmarks.qaoa.controls import seeds_for, settings_for
from benchmarks.qaoa.metrics import hypervolume, num_on_reference, reference_front
from benchmarks.qaoa.significance import compare
from benchmarks.qaoa.tables import print_table
from isingcore.internal.files import write_atomically
from qtcs._api import front_with

METHODS = ("qaoa", "uniform", "annealing", "no-search", "exact", "greedy", "qaoa-paper")
PAPER_CLUSTERS = {"flex": 55, "grep": 105, "gzip": 195, "sed": 195}
PUBLISHED = {
    "qaoa_tcs": "published QAOA-TCS",
    "qaoa_tcs_later": "published QAOA-TCS, later",
    "div_ga": "published DIV-GA",
    "select_qa": "published SelectQA",
    "additional_greedy": "published greedy",
}
TESTED = ("on_reference", "hypervolume", "seconds")

Runs = dict[str, list[Row]]


def measure(data: str, program: str, method: str, seed: int, num_layers: int = 1) -> Row:
    suite = sir.suite(data, program)
    warm_up = qtcs.Suite([2, 2, 2], [{0, 1}, {1, 2}, {0, 2}])  # Imports and compilation are not timed.
    front_with(warm_up, settings_for(method, max_steps=10))
    paper = {"num_clusters": PAPER_CLUSTERS[program], "num_layers": num_layers}
    settings = settings_for(method, seed=seed, **(paper if method == "qaoa-paper" else {}))
    seconds, front = cpu_seconds(lambda: front_with(suite, settings))
    return {"seconds": seconds, "points": [[p.cost, p.num_statements, p.num_fault_tests] for p in front]}


def scored(runs: Runs, suite: qtcs.Suite, num_runs: int) -> Runs:
    """Measure each run. A method without randomness ran once, and stands for each of `num_runs`."""
    totals = [suite.total_cost, suite.num_statements, suite.num_fault_tests]
    reference = reference_front(run["points"] for each in runs.values() for run in each)
    return {
        method: [
            {
                "size": len(run["points"]),
                "on_reference": num_on_reference(run["points"], reference),
                "hypervolume": hypervolume(run["points"], totals),
                "seconds": run.get("seconds"),
            }
            for run in each
        ]
        * (num_runs if len(each) == 1 else 1)
        for method, each in runs.items()
    }


def show(program: str, runs: Runs, tests: dict[str, Row], best_known: float) -> None:
    def versus_qaoa(method: str, measure: str) -> str:
        pairs = (
            pair for pair in tests[measure]["pairs"] if (pair["first"], pair["second"]) == ("qaoa", method)
        )
        return next((f"{pair['a12']:.2f} (p {pair['p']:.2g})" for pair in pairs), "")

    rows = [
        [
            method,
            f"{fmean(run['size'] for run in each):.1f}",
            f"{fmean(run['on_reference'] for run in each):.1f}",
            f"{fmean(run['hypervolume'] for run in each):.6f}",
            f"{min(run['hypervolume'] for run in each) / best_known:.4%}",
            "" if each[0]["seconds"] is None else f"{fmean(run['seconds'] for run in each):.2f}",
            *(versus_qaoa(method, measure) for measure in TESTED),
        ]
        for method, each in runs.items()
    ]
    header = ["method", "size", "on reference", "hypervolume", "worst / best known", "CPU s"]
    kruskal = ", ".join(f"{measure} p = {test['kruskal_p']:.1e}" for measure, test in tests.items())
    title = f"{program}: means, then A12 of qaoa over each method with Dunn's p. Kruskal-Wallis: {kruskal}"
    print_table(title, [*header, *(f"A12 {measure}" for measure in TESTED)], rows)


def main() -> None:
    parser = sir.parser(__doc__, METHODS)
    parser.add_argument(
        "--paper-layers", type=int, help="qaoa-paper's depth (default: 1; the paper has 16 on grep)"
    )
    arguments = parser.parse_args()
    depth = {"num_layers": arguments.paper_layers} if arguments.paper_layers else {}
    tasks = [
        {"data": arguments.data, "program": program, "method": method, "seed": seed}
        | (depth if method == "qaoa-paper" else {})
        for method in arguments.methods
        for program in arguments.programs
        for seed in seeds_for(method, arguments.runs)
    ]
    rows = run_tasks(measure, tasks, RESULTS / "qaoa-fronts.jsonl", jobs=arguments.jobs)
    published, ceilings = sir.published_fronts(arguments.data), sir.ceilings(arguments.data)
    report = {}
    for program in arguments.programs:
        runs = {
            name: [r for r in rows if (r["program"], r["method"]) == (program, name)]
            for name in METHODS
            if name in arguments.methods
        }
        for key, label in PUBLISHED.items():
            if key in published[program]:
                runs[label] = [{"points": points} for points in published[program][key]]
        runs = scored(runs, sir.suite(arguments.data, program), arguments.runs)
        tests = {
            measure: compare(
                {
                    name: [run[measure] for run in each]
                    for name, each in runs.items()
                    if each[0][measure] is not None
                }
            )
            for measure in TESTED
        }
        show(program, runs, tests, ceilings[program]["hypervolume"]["best_known"])
        report[program] = {"runs": runs, "tests": tests}
    path = RESULTS / "qaoa-evaluation.json"
    write_atomically({path: json.dumps({"format_version": 1, "programs": report})})
    print(f"\nEach run, and the tests of all pairs: {path}")


if __name__ == "__main__":
    main()
