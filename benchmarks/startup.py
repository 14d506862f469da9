"""What the plugin adds to a pytest run that does not use it: `python -m benchmarks.startup`.

The checkout is installed beside pytest alone in a new environment, since every other plugin would only make
our share look smaller. One empty test is then run, with and without `-p no:qomino` in turn. Times vary by
more than we add, so Valgrind, which must be installed, also counts the instructions.
"""

import argparse
import functools
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tqdm import trange

ROOT = Path(__file__).parents[1]


def cpu_seconds_of(command: list[str | Path], folder: Path, environment: dict[str, str]) -> float:
    """Run `command` and return its CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def instructions_of(command: list[str | Path], folder: Path, environment: dict[str, str]) -> int:
    """Run `command` and return the number of its machine instructions."""
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    done = subprocess.run(
        [*counter, *command], cwd=folder, env=environment, check=True, capture_output=True, text=True
    )
    return int(re.findall(r"refs:\s+([\d,]+)", done.stderr)[0].replace(",", ""))


def compare(
    name: str, python: Path, bare: Path, folder: Path, num_pairs: int, *, writes_bytecode: bool
) -> None:
    """Print one row of the table. `bare` is a Python that has pytest alone."""
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "PYTEST"))
    }
    environment |= {"PYTHONHASHSEED": "0"} | ({} if writes_bytecode else {"PYTHONDONTWRITEBYTECODE": "1"})
    enabled: list[str | Path] = [python, "-m", "pytest", "-q"]
    disabled, absent = [*enabled, "-p", "no:qomino"], [bare, *enabled[1:]]
    for command in (enabled, absent):
        cpu_seconds_of(command, folder, environment)
    ours, *others = (instructions_of(command, folder, environment) for command in (enabled, disabled, absent))
    pairs = [
        [cpu_seconds_of(command, folder, environment) for command in (disabled, enabled)]
        for _ in trange(num_pairs, desc=name, leave=False)
    ]
    without = statistics.median(off for off, _ in pairs)
    low, middle, high = statistics.quantiles([on / off - 1 for off, on in pairs])
    cells = [f"{ours / other - 1:+.1%}" for other in others]
    cells += [f"{without * 1000:.0f} ms", f"{middle:+.1%} ({low:+.1%} to {high:+.1%})"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def python_with(folder: Path, *installs: list[str]) -> Path:
    """Make an environment, give pip each list of arguments, and return its Python."""
    venv.create(folder, with_pip=True)
    python = folder / "bin" / "python"
    for packages in installs:
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True, stdout=sys.stderr)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-pairs", type=int, default=40)
    num_pairs = parser.parse_args().num_pairs
    if not shutil.which("valgrind"):
        parser.error("valgrind was not found. Install it, as with `apt-get install valgrind`.")
    with tempfile.TemporaryDirectory() as temporary:
        python = python_with(Path(temporary, "ours"), ["pytest"], ["--no-deps", str(ROOT)])
        bare, project = python_with(Path(temporary, "bare"), ["pytest"]), Path(temporary, "project")
        project.mkdir()
        (project / "test_nothing.py").write_text("def test_nothing():\n    pass\n")

        print(
            "| bytecode | instructions | over a run where it is not installed | CPU time without it | added |"
        )
        print("|---|---|---|---|---|")
        row = functools.partial(compare, python=python, bare=bare, folder=project, num_pairs=num_pairs)
        # pytest keeps its own bytecode for plugins, so here it compiles us in every run, and little else.
        row("pip's only, as in a read-only image", writes_bytecode=False)
        row("all cached", writes_bytecode=True)
        for cache in list(Path(temporary).rglob("__pycache__")):
            shutil.rmtree(cache)
        row("none for any package", writes_bytecode=False)


if __name__ == "__main__":
    main()
