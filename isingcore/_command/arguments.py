"""The flags, which are those of IsingBench and a few more."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from isingcore._command.config import Config, build_config, checked_run_params, read_config
from isingcore._command.query import TARGETS
from isingcore._command.values import parse_pairs
from isingcore._solvers.base import CURVES, checked_curves
from isingcore.internal.errors import UsageError

EXAMPLE = "isingcore test --problem WAOr --library example --problem-param effectiveness=rate cost=time"
SET_BY_YAML = ("custom", "library", "library_config", "baseline", "problem_param", "ising_param", "solver")
PER_SOLVER = {"solver_param": "params", "solver_run_param": "run_params"}


class _AfterSolver(argparse.Action):
    """Keeps each group of words with the number of --solver flags before it."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        setattr(namespace, self.dest, [*getattr(namespace, self.dest), (len(namespace.solver), values)])


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="isingcore", description="Choose the best subset of a test suite.", epilog=f"Try: {EXAMPLE}"
    )
    commands = parser.add_subparsers(dest="command", required=True)
    test = commands.add_parser("test", help="select tests and compare solvers", epilog=f"Try: {EXAMPLE}")
    query = commands.add_parser("query", help="list problems, solvers and data sets")
    query.add_argument("target", choices=TARGETS, help="what to show; 'example' prints the example CSV")
    query.add_argument("--name", help="one problem, solver or data set to describe")
    words: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    groups: dict[str, Any] = {"nargs": "*", "action": _AfterSolver, "default": [], "metavar": "K=V"}

    source = test.add_mutually_exclusive_group(required=True)
    source.add_argument("--yaml", type=Path, metavar="FILE", help="read the experiment from this file")
    source.add_argument("--problem", metavar="NAME", help="the encoding: WAOr, WAOd, WAOr_Budget or your own")
    tests = test.add_mutually_exclusive_group()
    tests.add_argument("--custom", metavar="CSV", help="your tests: a column of ids, and the attributes")
    tests.add_argument(
        "--library", metavar="NAME", help="a data set: example, paintcontrol, iofrol or gsdtsr"
    )
    add = test.add_argument
    add("--library-config", type=int, metavar="INT", help="use the literature's problem parameters, e.g. 1")
    add("--baseline", **words, metavar="METHOD", help="published results to compare with, or 'all'")
    add("--problem-param", **words, metavar="K=V", help="e.g. effectiveness=rate cost=time minimization=true")
    add("--ising-param", **words, metavar="K=V", help="scaling, load_save_path, force_calc")
    add("--solver", action="append", default=[], metavar="NAME", help="repeatable; CIM if there is none")
    add("--solver-param", **groups, help="one solver's settings, e.g. steps=2000")
    add("--solver-run-param", **groups, help="one solver's num_runs, batch_size and seed")
    add("--seed", type=int, metavar="INT", help="the seed of every solver")
    add("--num-runs", type=int, metavar="INT", help="the number of runs of every solver")
    add("--save-path", metavar="DIR", help="where the results go (default: ./results)")
    add("--convergence-curve", **words, metavar="KEY", help=f"plots to draw: {', '.join(CURVES)}")
    add("--performance-comparison", action="store_true", help="draw box plots of the solvers and baselines")
    for command in test, query:
        add = command.add_argument
        add("--library-path", type=Path, metavar="DIR", help="read data sets from here and download nothing")
        add("--plugin", action="append", default=[], metavar="MODULE", help="a .py file or module to load")
    return parser


def config_from_arguments(arguments: argparse.Namespace) -> Config:
    config = _from_yaml(arguments) if arguments.yaml else _from_flags(arguments)
    for_all = checked_run_params({"seed": arguments.seed, "num_runs": arguments.num_runs})
    return replace(
        config,
        library_path=arguments.library_path or config.library_path,
        solvers=[replace(solver, run_params=solver.run_params | for_all) for solver in config.solvers],
    )


def _from_yaml(arguments: argparse.Namespace) -> Config:
    for name in *SET_BY_YAML, *PER_SOLVER:
        if getattr(arguments, name) not in (None, []):
            raise UsageError(
                f"{_flag(name)} cannot be combined with --yaml. Put the setting in {arguments.yaml}."
            )
    config = read_config(arguments.yaml)
    return replace(
        config,
        save_path=Path(arguments.save_path or config.save_path),
        curves=checked_curves(dict.fromkeys(config.curves + arguments.convergence_curve)),
        performance_comparison=config.performance_comparison or arguments.performance_comparison,
    )


def _from_flags(arguments: argparse.Namespace) -> Config:
    solvers: list[dict[str, Any]] = [{"name": name} for name in arguments.solver or ["CIM"]]
    for name, key in PER_SOLVER.items():
        for solver, words in zip(solvers, _match(name, getattr(arguments, name), len(solvers)), strict=True):
            solver[key] = parse_pairs(_flag(name), words)
    library = {"name": arguments.library, "baseline": arguments.baseline, "config": arguments.library_config}
    tree = {
        "benchmark": {"custom": arguments.custom, "library": library},
        "problem": {
            "name": arguments.problem,
            "params": parse_pairs("--problem-param", arguments.problem_param),
            "ising_params": parse_pairs("--ising-param", arguments.ising_param),
        },
        "solvers": solvers,
        "results": {
            "save_path": arguments.save_path,
            "convergence_curve": arguments.convergence_curve,
            "performance_comparison": arguments.performance_comparison,
        },
    }
    return build_config(tree, Path())


def _match(name: str, groups: list[tuple[int, list[str]]], num_solvers: int) -> list[list[str]]:
    """As many groups as solvers match by position. Otherwise a group belongs to the solver before it."""
    if len(groups) == num_solvers:
        return [words for _, words in groups]
    matched: list[list[str]] = [[] for _ in range(num_solvers)]
    for solvers_before, words in groups:
        if solvers_before == 0 and num_solvers > 1:
            raise UsageError(
                f"{_flag(name)} {' '.join(words)} belongs to no solver. Put it after its --solver."
            )
        matched[solvers_before - 1] += words
    return matched


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
