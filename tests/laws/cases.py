"""Draw a case, build it, and judge it. The law: after any changes, right is `pass` and wrong is `bug`.

A case is a dict of JSON values: `kind`, `seed`, `is_right`, `changes`, and the `width` to which they may pad.
Each change draws from its own generator. So a case stays the same when kinds, changes or limits are added,
and shrinks by dropping changes.
"""

import functools
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest_qomino as qomino
from tests.laws.changes import CHANGES
from tests.laws.circuits import slipped
from tests.laws.kinds import KINDS
from tests.laws.subject import Places, Subject

RIGHT_ERROR = 1e-9
WRONG_ERROR = 0.05
"""A circuit whose error lies between the two gets no label, and is not used."""
WAYS = [name for name, change in CHANGES.items() if change.group == "way"]
PADDINGS = ("padded with ancillas", "padded with idle qubits")
DEAR_WIDTHS = range(15, 25)
"""A statevector still holds these, and may take seconds."""
DEVICES = ("fake_guadalupe", "fake_cairo")
BEST_FIRST = ("pass", "noise", "refused", "bug", "undecided", "crashed")
ROOT = Path(__file__).parents[2]


@functools.cache
def widths():
    """Return each side of every width at which a method changes, from 5 qubits to 65.

    They are the constants of the source that count qubits or wires: its table of limits, and what an engine
    keeps to itself. To those comes 64, where bits stop fitting a machine's word.
    """
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("pytest_qomino/**/*.py"))
    limits = re.findall(r"^[A-Z_]*(?:QUBITS|WIRES)[A-Z_]* = (\d+)\b(?! ?\*)", source, re.MULTILINE)
    return sorted(
        {width for limit in (*map(int, limits), 64) for width in (limit, limit + 1) if 5 <= width <= 65}
    )


def draw(number):
    """Return the case of that number. The kinds take turns, each with a right and then a wrong circuit.

    Cheap changes are drawn at random, and dear ones come by turn. In 400 seeds, a kind is padded in both ways
    to every width, and is run once in each way that needs a new process.
    """
    seed, index = divmod(number // 2, len(KINDS))
    kind, is_right = list(KINDS)[index], number % 2 == 0
    rng = Random(f"changes of {kind} {seed}")
    keeps = [name for name in CHANGES if name in KINDS[kind].keeps]
    cheap = [name for name in keeps if name not in WAYS]
    drawn = rng.choices(cheap, [CHANGES[name].weight for name in cheap], k=rng.randint(1, 4))
    width = rng.choice([width for width in widths() if width not in DEAR_WIDTHS])

    turn, step = divmod(seed + 7 * index, 16)
    if step < len(PADDINGS):
        drawn.append(PADDINGS[step])
        width = widths()[(turn + 3 * index) % len(widths())]
    turn, step = divmod(seed + 4 * index, 100)
    if step == 0 and is_right == ((turn + index // 2) % 3 > 0):
        way = WAYS[(turn + index) % len(WAYS)]
        if way == "devices in another order":  # A wide circuit or a backend would rule it out.
            drawn = [name for name in drawn if CHANGES[name].group not in ("width", "backend")]
        drawn.append(way)

    last_of_each_group = {CHANGES[name].group: name for name in drawn if name in keeps}.values()
    changes = [name for name in keeps if name in last_of_each_group]
    return {"kind": kind, "seed": seed, "is_right": is_right, "changes": changes, "width": width}


@functools.lru_cache(maxsize=1)
def labelled(kind, seed):
    """Return an example of that kind, and a wrong circuit for it."""
    rng = Random(f"{kind} {seed}")
    for _ in range(200):
        example = KINDS[kind].draw(rng)
        if example.error(example.circuit) < RIGHT_ERROR:
            for _ in range(20):
                wrong = slipped(example.circuit, rng)
                if example.error(wrong) > WRONG_ERROR:
                    return example, wrong
    raise AssertionError(f"{kind} draws no right circuit that a slip makes wrong.")


def build(kind, seed, is_right, changes, width):
    """Return the changed subject, the arguments of its check, and the changes that could be made."""
    example, wrong = labelled(kind, seed)
    circuit = (example.circuit if is_right else wrong).copy()
    subject = Subject(circuit, Places.of(circuit), KINDS[kind].reads_only_clbits, padded_width=width)
    made = []
    for name in changes:
        changed = CHANGES[name].make(subject, Random(f"{name} {kind} {seed}"))
        if changed is not None:
            subject = changed
            made.append(name)
    return subject, example.ask(subject.places) | subject.arguments, made


def judge(kind, seed, is_right, changes, width):
    """Return the `outcome`, whether the law `holds`, the changes that were `made`, and a `message`.

    The outcome is a verdict's, or "refused" for a `UsageError`, or "crashed" for any other exception.
    """
    case = {"kind": kind, "seed": seed, "is_right": is_right, "changes": changes, "width": width}
    allowed = {"pass" if is_right else "bug", "refused"}
    made = []
    try:
        subject, arguments, made = build(**case)
        if is_right and (subject.is_noisy or subject.way == "devices"):
            allowed.add("noise")
        if subject.way is None:
            result = outcome_of(qomino.check, subject, arguments)
        elif subject.way == "devices":
            result = _in_both_orders(case)
        else:
            (result,) = _in_a_new_process(case, subject.way)
    except Exception:
        result = {"outcome": "crashed", "message": traceback.format_exc(limit=-4)}
    outcome = result["outcome"]
    message = "" if outcome in allowed - {"refused"} else result["message"]
    return {"outcome": outcome, "holds": outcome in allowed, "made": made, "message": message}


def outcome_of(function, subject, arguments):
    """Call `check` or `qomino_assert`."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            circuit = subject.circuit
            if isinstance(circuit, io.BytesIO):
                circuit = Path(folder, "circuit.qpy")
                circuit.write_bytes(subject.circuit.getvalue())
            if "passes" in arguments:  # They come first, and the circuit is their input.
                arguments = arguments | {"expected": replace(arguments["expected"], circuit=circuit)}
                circuit = arguments.pop("passes")
            verdict = function(circuit, **arguments)
    except qomino.UsageError as error:
        return {"outcome": "refused", "message": str(error)}
    except Exception as error:
        if not (isinstance(error, AssertionError) and hasattr(error, "verdict")):
            return {"outcome": "crashed", "message": traceback.format_exc(limit=-4)}
        verdict = error.verdict
    return {"outcome": verdict.outcome, "message": verdict.reason}


def shrunk(case):
    """Return a broken case without the changes that it does not need to break."""
    for name in case["changes"]:
        smaller = case | {"changes": [other for other in case["changes"] if other != name]}
        if not judge(**smaller)["holds"]:
            case = smaller
    return case


def _in_a_new_process(case, way, *flags):
    """Run one test of `alone.py`, and return the result of each check that it made."""
    if way == "unittest":
        command = ["unittest", "tests.laws.alone"]
    else:
        command = [
            "pytest",
            "-pqomino",
            "-pno:cacheprovider",
            "-Wignore",
            "tests/laws/alone.py",
            "-k",
            way,
            *flags,
        ]
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.jsonl")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "CASE": json.dumps(case),
            "RESULTS": str(results),
        }
        done = subprocess.run(
            [sys.executable, "-m", *command],
            cwd=ROOT,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        if not results.exists():
            return [{"outcome": "crashed", "message": done.stdout + done.stderr}]
        return [json.loads(line) for line in results.read_text(encoding="utf-8").splitlines()]


def _on_devices(case, devices):
    """Return the results that the test saw, and the outcome on each device according to the report."""
    way = ("fixture", "function")[case["seed"] % 2]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        results = _in_a_new_process(
            case, way, f"--qomino-backend={','.join(devices)}", f"--qomino-report={report}"
        )
        checks = json.loads(report.read_bytes())["checks"]
    return results, {check["backend"]: check["outcome"] for check in checks}


def _in_both_orders(case):
    """Every device must judge the check, and say the same in either order. Return the worst result."""
    first, by_device = _on_devices(case, DEVICES)
    second, by_device_again = _on_devices(case, DEVICES[::-1])
    seen, seen_again = (sorted(result["outcome"] for result in run) for run in (first, second))
    message = f"{seen} of {by_device}, and then {seen_again} of {by_device_again}"
    worst = max(first, key=lambda result: BEST_FIRST.index(result["outcome"]))
    if (seen, by_device) != (seen_again, by_device_again):
        return {"outcome": "depends on the order", "message": message}
    if worst["outcome"] not in ("refused", "crashed") and by_device.keys() != set(DEVICES):
        return {"outcome": "misses a device", "message": message}
    if "bug" in seen and set(by_device.values()) != {"bug"}:
        return {"outcome": "depends on the device", "message": message}
    return worst
