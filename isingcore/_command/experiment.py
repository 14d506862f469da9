"""`isingcore test`: check everything, then solve, then write all results at once."""

import os
import sys
import time
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

from isingcore._command.config import Config, SolverConfig
from isingcore._command.library import Library
from isingcore._command.model_cache import cached_model
from isingcore._command.plugins import check_settings
from isingcore._command.report import LITERATURE, result_entry, result_json, summary
from isingcore._problem import BaseProblem, get_problem, scale
from isingcore._result import Result
from isingcore._solvers.base import BaseIsingSolver, BaseSolver, get_solver
from isingcore.internal.errors import UsageError
from isingcore.internal.files import write_atomically

Baselines = dict[str, dict[str, Any]]


def run_experiment(config: Config) -> bool:
    """Return whether every solver's answer meets the problem's constraint."""
    problem_class = get_problem(config.problem)
    config = replace(config, problem=problem_class.name)
    classes = [get_solver(solver.name) for solver in config.solvers]
    for cls, entry in zip(classes, config.solvers, strict=True):
        check_settings(cls.name, cls, entry.params)
    _check_writable(config.save_path)
    config, csv, published = _locate_tests(config)
    check_settings(config.problem, problem_class, config.problem_params)

    _say(f"Reading {csv}")
    problem = problem_class(str(csv), **config.problem_params)
    needs_model = any(issubclass(cls, BaseIsingSolver) for cls in classes)
    model_seconds = _build_model(problem, csv, config) if needs_model else 0.0
    _say("Preparing the solvers (the very first run compiles them)")
    solvers = [cls(problem, **entry.params) for cls, entry in zip(classes, config.solvers, strict=True)]

    results: dict[str, Result] = {}
    for solver, entry in zip(solvers, config.solvers, strict=True):
        label = _free_label(solver.name, results)
        results[label] = _solve(label, solver, entry, config.curves)
    baselines = {name + LITERATURE if name in results else name: entry for name, entry in published.items()}
    try:
        print(summary(problem, results, baselines), flush=True)
    finally:  # A closed pipe must not cost the results.
        _save(config, problem, results, baselines, model_seconds)
    return all(result.feasible for result in results.values())


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _check_writable(folder: Path) -> None:
    existing = next(path for path in [folder, *folder.absolute().parents] if os.path.exists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = "is not writable" if existing.is_dir() else "is a file"
        raise UsageError(f"Cannot save results in {folder}: {existing} {cause}. Choose another save path.")


def _locate_tests(config: Config) -> tuple[Config, Path, Baselines]:
    if config.custom:
        if config.library or config.baselines or config.library_config > 0:
            _say("Note: the tests are a custom CSV, so the library settings and baselines are ignored.")
        if not config.custom.exists():
            raise UsageError(f"Cannot read {config.custom}: there is no such file. Check the path.")
        return config, config.custom, {}
    library = Library(config.library_path)
    name = library.find(config.library or "")
    if config.library_config <= 0:
        if config.baselines:
            _say("Note: baselines are ignored without their parameters. Add --library-config 1.")
        return config, library.csv(name), {}
    reference = name, config.problem, config.library_config
    params = library.params(*reference)
    if config.problem_params not in ({}, params):
        _say(f"Note: the library config replaces the problem's parameters with {params}.")
    baselines = library.baselines(*reference, config.baselines)
    return replace(config, problem_params=params), library.csv(name), baselines


def _build_model(problem: BaseProblem, csv: Path, config: Config) -> float:
    start = time.perf_counter()
    if config.load_save_path:
        model = cached_model(
            problem, csv, config.problem_params, config.load_save_path, force=config.force_calc
        )
        problem.ising_model = scale(model) if config.scaling else model
    else:
        problem.calc_ising(scaling=config.scaling)
    return time.perf_counter() - start


def _free_label(name: str, taken: Container[str]) -> str:
    label, number = name, 1
    while label in taken:
        number += 1
        label = f"{name}-{number}"
    return label


def _solve(label: str, solver: BaseSolver, entry: SolverConfig, curves: list[str]) -> Result:
    from tqdm import tqdm

    layout = "Solving with {desc}: {percentage:3.0f}%|{bar:30}| {elapsed}<{remaining}"
    interval = 0.1 if sys.stderr.isatty() else 10.0
    with tqdm(desc=label, total=1000, bar_format=layout, mininterval=interval) as bar:
        result = solver.run(
            num_runs=entry.run_params.get("num_runs", 1),
            batch_size=entry.run_params.get("batch_size", 1),
            seed=entry.run_params.get("seed"),
            record=curves,
            progress=lambda share: bar.update(max(0, int(1000 * share) - bar.n)),
        )
    for note in result.notes:
        _say(f"Note from {label}: {note}")
    return result


def _save(
    config: Config,
    problem: BaseProblem,
    results: dict[str, Result],
    baselines: Baselines,
    model_seconds: float,
) -> None:
    folder = config.save_path
    seeded = [
        replace(entry, name=result.solver, run_params=entry.run_params | {"seed": result.seed})
        for entry, result in zip(config.solvers, results.values(), strict=True)
    ]
    config_path = folder / "config.yaml"
    if config.users_file and config.users_file.resolve() == config_path.resolve():
        config_path = folder / "config.resolved.yaml"
    entries = {label: result_entry(problem, result, model_seconds) for label, result in results.items()}
    files: dict[Path, str | bytes] = {
        folder / "result.json": result_json(entries | baselines),
        config_path: replace(config, solvers=seeded).to_yaml(),
    }
    if config.curves or config.performance_comparison:
        from isingcore._command.plots import draw_figures

        _say("Drawing")
        figures = draw_figures(results, baselines, config.curves, comparison=config.performance_comparison)
        files |= {folder / "figs" / name: image for name, image in figures.items()}
    write_atomically(files)
    print("Saved " + ", ".join(path.relative_to(folder).as_posix() for path in files) + f" in {folder}")
    for key in config.curves:
        if not any(key in curves for result in results.values() for curves in result.curves):
            _say(f"Note: none of these solvers has a curve {key!r}.")
    if old := sorted(path.name for path in folder.glob("figs/*.png") if path not in files):
        _say(f"Note: {folder / 'figs'} also holds figures of an earlier run: {', '.join(old)}.")
