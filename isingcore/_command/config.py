"""An experiment's configuration, in the YAML layout of IsingBench."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from isingcore._command.values import load_yaml
from isingcore._solvers.base import checked_curves
from isingcore.internal.errors import UsageError, flag, unknown, whole_number
from isingcore.internal.files import read_text

FORMAT_VERSION = 1
RUN_PARAMS = {"num_runs": 1, "batch_size": 1, "seed": 0}  # With the least value of each.


@dataclass(frozen=True, kw_only=True)
class SolverConfig:
    name: str
    params: dict[str, Any] = field(default_factory=dict)
    run_params: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Checked settings. `users_file` is the YAML file that they came from, unless this command wrote it."""

    custom: Path | None
    library: str | None
    library_config: int
    library_path: Path | None
    baselines: list[str]
    problem: str
    problem_params: dict[str, Any]
    scaling: bool
    force_calc: bool
    load_save_path: Path | None
    solvers: list[SolverConfig]
    save_path: Path
    curves: list[str]
    performance_comparison: bool
    users_file: Path | None = None

    def to_yaml(self) -> str:
        """Return a file that repeats the experiment from inside `save_path`, wherever the project moves."""
        library = {
            "name": self.library,
            "baseline": self.baselines,
            "config": self.library_config,
            "path": self._relative(self.library_path),
        }
        ising_params = {
            "scaling": self.scaling,
            "force_calc": self.force_calc,
            "load_save_path": self._relative(self.load_save_path),
        }
        tree = {
            "format_version": FORMAT_VERSION,
            "benchmark": {
                "custom": self._relative(self.custom),
                "library": library if self.library else None,
            },
            "problem": {"name": self.problem, "params": self.problem_params, "ising_params": ising_params},
            "solvers": [asdict(solver) for solver in self.solvers],
            "results": {
                "save_path": ".",
                "convergence_curve": self.curves,
                "performance_comparison": self.performance_comparison,
            },
        }
        return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)

    def _relative(self, path: Path | None) -> str | None:
        if path is None:
            return None
        with suppress(ValueError):  # Windows has no relative path to another drive.
            path = Path(os.path.relpath(path.resolve(), self.save_path.resolve()))
        return path.as_posix()


def read_config(path: Path) -> Config:
    """Read a YAML file, whose paths are relative to it."""
    tree = load_yaml(read_text(path), path)
    try:
        return build_config(tree, path.parent, path)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def build_config(tree: object, folder: Path, file: Path | None = None) -> Config:
    top = _section("the top level", tree, "format_version", "benchmark", "problem", "solvers", "results")
    if str(top.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise UsageError(
            f"format_version is {top['format_version']}, but this release reads {FORMAT_VERSION}. Upgrade it."
        )
    benchmark = _section("benchmark", top.get("benchmark"), "custom", "library")
    library = _section("benchmark.library", benchmark.get("library"), "name", "baseline", "config", "path")
    problem = _section("problem", top.get("problem"), "name", "params", "ising_params")
    ising = _section("ising_params", problem.get("ising_params"), "scaling", "force_calc", "load_save_path")
    results = _section(
        "results", top.get("results"), "save_path", "convergence_curve", "performance_comparison"
    )
    if "custom" not in benchmark and "name" not in library:
        raise UsageError(
            "No tests are given. Name a CSV (--custom, or benchmark.custom in YAML) or a data set "
            "(--library, or benchmark.library.name), such as 'example'."
        )
    solvers = top.get("solvers") or [{"name": "CIM"}]
    if not isinstance(solvers, list):
        raise UsageError(f"solvers must be a list, each entry starting with '- name:', not {solvers!r}.")
    return Config(
        custom=_path("benchmark.custom", benchmark.get("custom"), folder),
        library=_text("benchmark.library.name", library["name"]) if "name" in library else None,
        library_config=whole_number("library config", library.get("config", -1), least=-1),
        library_path=_path("benchmark.library.path", library.get("path"), folder),
        baselines=_texts("baseline", library.get("baseline", [])),
        problem=_text("problem.name", problem.get("name")),
        problem_params=_section("problem.params", problem.get("params")),
        scaling=flag("scaling", ising.get("scaling", False)),
        force_calc=flag("force_calc", ising.get("force_calc", False)),
        load_save_path=_path("load_save_path", ising.get("load_save_path"), folder),
        solvers=[_solver(entry) for entry in solvers],
        save_path=_path("results.save_path", results.get("save_path"), folder) or folder / "results",
        curves=checked_curves(_texts("convergence_curve", results.get("convergence_curve", []))),
        performance_comparison=flag("performance_comparison", results.get("performance_comparison", False)),
        users_file=None if "format_version" in top else file,
    )


def checked_run_params(params: object) -> dict[str, int]:
    given = _section("run_params", params, *RUN_PARAMS)
    return {key: whole_number(key, value, least=RUN_PARAMS[key]) for key, value in given.items()}


def _solver(entry: object) -> SolverConfig:
    solver = _section(
        "solvers", {"name": entry} if isinstance(entry, str) else entry, "name", "params", "run_params"
    )
    return SolverConfig(
        name=_text("A solver's name", solver.get("name")),
        params=_section("A solver's params", solver.get("params")),
        run_params=checked_run_params(solver.get("run_params")),
    )


def _section(name: str, value: object, *keys: str) -> dict[str, Any]:
    """Return a mapping. With `keys`, other keys are refused, and null is the same as absent."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise UsageError(f"Expected 'key: value' lines in {name}, not {str(value)[:60]!r}.")
    for key in value:
        if keys and key not in keys:
            raise unknown(f"key in {name}:", key, keys)
    return {str(key): item for key, item in value.items() if item is not None or not keys}


def _text(name: str, value: object) -> str:
    if value is None or value == "":
        raise UsageError(f"{name} is missing. Add it.")
    if isinstance(value, Mapping | list | bool):
        raise UsageError(f"{name} must be one piece of text, not {value!r}.")
    return str(value)


def _texts(name: str, value: object) -> list[str]:
    return list(dict.fromkeys(_text(name, item) for item in (value if isinstance(value, list) else [value])))


def _path(name: str, value: object, folder: Path) -> Path | None:
    if value is None:
        return None
    text = _text(name, value)
    if any(character < " " for character in text):
        raise UsageError(
            f"{name} is {text!r}: in double quotes, YAML reads a backslash as an escape. Remove the quotes."
        )
    if os.name != "nt" and "\\" in text and PureWindowsPath(text).is_absolute():
        raise UsageError(f"{name} is {text}, an absolute Windows path. Give a path on this machine.")
    return folder / os.path.expanduser(text.replace("\\", "/"))
