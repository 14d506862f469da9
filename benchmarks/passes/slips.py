"""Plant slips in the source of other libraries' passes, and see whether `Transpiles` names the pass.

    python -m benchmarks.passes.slips FOLDER [--slips 50]

FOLDER holds the unpacked source distributions of qiskit-addon-utils, qiskit-aqt-provider, qiskit-ibm-runtime
and qiskit-ionq. Their code is run, and their files are left alone. Slips are drawn until that many change
behaviour, which Qiskit's `Operator` decides. Each pass runs between sound ones that change the circuit too.
"""

import argparse
import ast
import contextlib
import importlib.util
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import (
    BasisTranslator,
    HighLevelSynthesis,
    InverseCancellation,
    Optimize1qGatesDecomposition,
)
from tqdm import tqdm

from benchmarks.passes._circuits import DIFFERENT, SAME, Maker, distance, random_circuit, standard
from pytest_qomino import Transpiles, check
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._gate_calls.recording import recording

NUM_CIRCUITS = 12
MAX_SECONDS = 1.0
OTHER_OPERATOR: dict[type, type] = {
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult,
    ast.And: ast.Or, ast.Or: ast.And,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE,
    ast.In: ast.NotIn, ast.NotIn: ast.In,
}  # fmt: skip


@dataclass(frozen=True)
class Subject:
    """The class `name` is in the last of `modules`. Slips go in it, and in the functions `helpers`."""

    name: str
    modules: Sequence[str]
    makers: Callable[[ModuleType], list[Maker]]
    helpers: Sequence[str] = ()
    arguments: Sequence[Any] = ()
    width: int = 3


def ionq(name: str, kinds: str, width: int) -> Subject:
    def makers(module: ModuleType) -> list[Maker]:
        def turns(rng: Random) -> float:
            return rng.choice((0, 0, 0.5, 0.1, 0.6, 0.35))

        known: dict[str, Maker] = {
            "gpi": lambda rng: module.GPIGate(turns(rng)),
            "gpi2": lambda rng: module.GPI2Gate(turns(rng)),
            "ms": lambda rng: module.MSGate(0, 0, rng.choice((0.25, 0.25, 0.1))),
            "zz": lambda rng: module.ZZGate(rng.uniform(-0.25, 0.25)),
        }
        return [known[kind] for kind in kinds.split()]

    return Subject(name, ["qiskit_ionq.rewrite_rules"], makers, width=width)


def _of(*names: str) -> Callable[[ModuleType], list[Maker]]:
    return lambda _: standard(names)


AQT = ["qiskit_aqt_provider.transpiler_plugin"]
RUNTIME = [f"qiskit_ibm_runtime.transpiler.passes.basis.{name}" for name in ("utils", "fold_rzz_angle")]
SLICING = "qiskit_addon_utils.slicing.transpiler.passes."
COLLECTING = ("_is_size", "_is_op_type", "_collapse_to_instruction", "_collect_function")
FOLDING = ("fold_rzz_angle", *(f"build_rzz_quadrant_{number}" for number in range(1, 5)))
SUBJECTS = [
    ionq("CancelGPI2Adjoint", "gpi2 gpi2 gpi zz", 2),
    ionq("CancelGPIAdjoint", "gpi gpi gpi2 zz", 2),
    ionq("GPI2TwiceIsGPI", "gpi2 gpi2 gpi", 1),
    ionq("CompactMoreThanThreeSingleQubitGates", "gpi gpi2", 1),
    ionq("CommuteGPIsThroughMS", "gpi gpi2 ms", 2),
    ionq("CommuteGPIsThroughZZ", "gpi gpi2 zz", 2),
    ionq("FuseConsecutiveMS", "ms ms gpi", 2),
    ionq("FuseConsecutiveZZ", "zz zz gpi2", 2),
    Subject("RewriteRxAsR", AQT, _of("rx", "rx", "rz", "rxx"), ["_rewrite_rx_as_r"]),
    Subject(
        "WrapRxxAngles",
        AQT,
        _of("rxx", "rxx", "ry"),
        ["_rxx_positive_angle", "_emit_rxx_instruction", "_wrap_rxx_angle"],
    ),
    Subject("EnsureSingleFinalMeasurement", AQT, _of("rx", "rz", "rxx")),
    Subject("FoldRzzAngle", RUNTIME, _of("rzz", "rzz", "sx", "rz"), FOLDING),
    Subject("CollectOpSize", [SLICING + "collect_op_size"], _of("cx", "ry", "cz"), COLLECTING, [2]),
    Subject("CollectOpType", [SLICING + "collect_op_type"], _of("cx", "ry", "t"), COLLECTING, ["cx"]),
]


def file_of(module: str, folder: Path) -> Path:
    if not (found := sorted(folder.glob(f"*/{module.replace('.', '/')}.py"))):
        raise SystemExit(f"{folder} has no unpacked source distribution with {module}.")
    return found[-1].resolve()


def loaded(subject: Subject, folder: Path, trees: dict[str, ast.Module]) -> ModuleType:
    """Run the subject's modules afresh. A package that is not installed is not run, only searched."""
    for name in subject.modules:
        file, parts = file_of(name, folder), name.split(".")
        if parts[0] not in sys.modules and importlib.util.find_spec(parts[0]) is None:
            for depth in range(1, len(parts)):
                package = sys.modules[".".join(parts[:depth])] = ModuleType(".".join(parts[:depth]))
                package.__path__ = [str(file.parents[len(parts) - 1 - depth])]
        importlib.import_module(name.rpartition(".")[0])
        module = sys.modules[name] = ModuleType(name)
        module.__package__ = name.rpartition(".")[0]
        exec(compile(trees.get(name) or file.read_bytes(), file, "exec"), vars(module))
    return module


def slips_in(tree: ast.Module, subject: Subject) -> Iterator[tuple[int, str, Callable[[], None]]]:
    """Yield each slip's line and kind, and a function that makes it in `tree`."""
    tops = [top for top in tree.body if getattr(top, "name", None) in (subject.name, *subject.helpers)]
    for node in (node for top in tops for node in ast.walk(top)):

        def setting(field: str, value: object, node: ast.AST = node) -> Callable[[], None]:
            return lambda: setattr(node, field, value)

        if isinstance(node, (ast.BinOp, ast.BoolOp, ast.AugAssign)) and type(node.op) in OTHER_OPERATOR:
            yield node.lineno, "another operator", setting("op", OTHER_OPERATOR[type(node.op)]())
        elif isinstance(node, ast.Compare) and type(node.ops[0]) in OTHER_OPERATOR:
            other = [OTHER_OPERATOR[type(node.ops[0])](), *node.ops[1:]]
            yield node.lineno, "another comparison", setting("ops", other)
        elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
            number = {0: 1, 1: 0}.get(node.value, node.value * 2)  # type: ignore[arg-type, operator]
            yield node.lineno, "another number", setting("value", number)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.USub, ast.Not)):
            yield node.lineno, "no negation", setting("op", ast.UAdd())
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield node.lineno, "a call dropped", setting("value", ast.copy_location(ast.Constant(None), node))


def lines_around(line: int, tree: ast.Module, kind: type[ast.stmt]) -> range:
    """Return the lines of the smallest node of that kind that holds `line`."""
    spans = [range(n.lineno, (n.end_lineno or 0) + 1) for n in ast.walk(tree) if isinstance(n, kind)]
    return min((span for span in spans if line in span), key=len, default=range(0))


def pipeline(subject: Subject, module: ModuleType) -> PassManager:
    basis = ["u", "cx"]
    return PassManager(
        [
            InverseCancellation(),
            getattr(module, subject.name)(*subject.arguments),
            HighLevelSynthesis(basis_gates=basis, equivalence_library=SessionEquivalenceLibrary),
            BasisTranslator(SessionEquivalenceLibrary, basis),
            Optimize1qGatesDecomposition(basis),
        ]
    )


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """A slip may make a loop endless."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def label(subject: Subject, module: ModuleType, circuit: QuantumCircuit) -> str:
    """Return what plain Qiskit makes of one run."""
    try:
        with limited():
            gap = distance(pipeline(subject, module).run(circuit), circuit)
    except KeyboardInterrupt:
        raise
    except BaseException:  # A panic in Rust is no `Exception`.
        return "raises or hangs"
    return "same" if gap <= SAME else "changes behaviour" if gap >= DIFFERENT else "unclear"


def sound_circuits(subject: Subject, folder: Path) -> list[QuantumCircuit]:
    """Return circuits that the pass gets right as it is published. Say so if it gets others wrong."""
    module, rng = loaded(subject, folder, {}), Random(subject.name)
    drawn = [random_circuit(rng, subject.makers(module), subject.width, 12) for _ in range(NUM_CIRCUITS)]
    labels = [label(subject, module, circuit) for circuit in drawn]
    if set(labels) != {"same"}:
        print(f"{subject.name}, as published: {dict(Counter(labels))}")
    return [circuit for circuit, word in zip(drawn, labels, strict=True) if word == "same"]


def judged(
    subject: Subject, module: ModuleType, circuits: Sequence[QuantumCircuit], folder: Path
) -> Counter[str]:
    """Check each circuit that `Operator` gives a label, and the first wrong one in full."""
    counts, quick, full = Counter[str](), Scope(), Scope()
    quick.finds_suspects, full.records_lines = False, True
    for circuit in circuits:
        counts[word := label(subject, module, circuit)] += 1
        if word == "raises or hangs":
            break
        if word == "unclear":
            continue
        with contextlib.ExitStack() as stack:
            is_first = word != "same" and counts[word] == 1
            stack.enter_context(entered(full if is_first else quick))
            if is_first:
                stack.enter_context(recording(lambda file: file if file.startswith(str(folder)) else None))
            verdict = check(pipeline(subject, module), Transpiles(circuit))
            if word == "same":
                counts["false alarms"] += not verdict.passed
                continue
            counts["named"] += not verdict.passed and verdict.reason.startswith(f"{subject.name} (pass 2 of")
            if is_first:
                counts["instructions"] = sum("small." in line for line in verdict.diagnosis)
                places = [str(one.place) for one in verdict.suspects[:1]]
                counts.update(f"at {place}" for place in places)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slips", type=int, default=50)
    arguments, rng, start = parser.parse_args(), Random(0), time.process_time()
    folder, total, sizes = arguments.folder.resolve(), Counter[str](), []
    warnings.simplefilter("ignore")
    circuits = {subject.name: sound_circuits(subject, folder) for subject in SUBJECTS}
    sites = [
        (subject, name, index)
        for subject in SUBJECTS
        for name in subject.modules
        for index, _ in enumerate(slips_in(ast.parse(file_of(name, folder).read_bytes()), subject))
    ]
    rng.shuffle(sites)
    hit = set()
    with tqdm(total=arguments.slips, disable=None) as bar:
        for subject, name, index in sites:
            tree = ast.parse((file := file_of(name, folder)).read_bytes())
            line, kind, plant = list(slips_in(tree, subject))[index]
            plant()
            counts = judged(subject, loaded(subject, folder, {name: tree}), circuits[subject.name], folder)
            total["planted"] += 1
            total["right runs"] += counts["same"]
            total["false alarms"] += counts["false alarms"]
            if not (wrong := counts["changes behaviour"]):
                total["only raise or hang" if counts["raises or hangs"] else "change nothing"] += 1
                continue
            places = [key.removeprefix("at ") for key in counts if key.startswith("at ")]
            total["change behaviour"] += 1
            total["wrong runs"] += wrong
            total["pass named on every wrong run"] += counts["named"] == wrong
            total["first suspect in that file"] += any(place.startswith(f"{file}:") for place in places)
            for word, kind_of_node in (("function", ast.FunctionDef), ("statement", ast.stmt)):
                near = {f"{file}:{number}" for number in lines_around(line, tree, kind_of_node)}
                total[f"in that {word}"] += not near.isdisjoint(places)
            sizes.append(counts["instructions"])
            hit.add(subject.name)
            if counts["named"] < wrong:
                tqdm.write(f"Missed: {subject.name}, {file.name}:{line}, {kind}: {dict(counts)}")
            bar.update()
            if total["change behaviour"] == arguments.slips:
                break
    print(f"In {len(hit)} of {len(SUBJECTS)} passes: {dict(total)}")
    print(f"Instructions left of 12: {sorted(Counter(sizes).items())}; {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    main()
