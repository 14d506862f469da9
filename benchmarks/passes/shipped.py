"""Run each optimisation and routing pass of Qiskit through `Transpiles`, on random circuits.

    python -m benchmarks.passes.shipped [--circuits 150] [NAME ...]

`HoareOptimizer` needs z3-solver.
Where a circuit is gates alone, Qiskit's `Operator` judges it too. The first failure of each kind is printed.
"""

import argparse
import inspect
import time
import warnings
from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, PowerModifier
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.transpiler import CouplingMap, Layout, PassManager, Target, generate_preset_pass_manager, passes
from qiskit.transpiler.basepasses import BasePass
from qiskit.transpiler.passes.routing.commuting_2q_gate_routing import FindCommutingPauliEvolutions
from tqdm import tqdm

from benchmarks.passes._circuits import DIFFERENT, SAME, STANDARD, angle, distance, random_circuit, standard
from pytest_qomino import Transpiles, UsageError, Verdict, check
from pytest_qomino._core.scope import Scope, entered

WIDTH = 4
LINE = CouplingMap.from_line(WIDTH)
BASIS = ["rz", "sx", "x", "cx"]
CLIFFORD = ["h", "s", "sdg", "x", "y", "z", "sx", "sxdg", "cx", "cz", "swap"]
NARROW = [name for name, gate in STANDARD.items() if gate.num_qubits < 3]

Draw = Callable[[Random], QuantumCircuit]


def gates(names: list[str]) -> Draw:
    return lambda rng: random_circuit(rng, standard(names), WIDTH, rng.randint(4, 16))


def mixed(names: list[str]) -> Draw:
    """Half are gates alone. The others end in measurements, and half of those also reset and branch."""

    def draw(rng: Random) -> QuantumCircuit:
        plain, kind = gates(names)(rng), rng.random()
        if kind < 0.5:
            return plain
        circuit = QuantumCircuit(WIDTH, WIDTH)
        for one in plain.data:
            use, qubit = rng.random() if kind > 0.75 else 1, rng.randrange(WIDTH)
            if use < 0.15:
                circuit.measure(qubit, rng.randrange(2))
            if use < 0.05 or 0.15 < use < 0.2:
                circuit.reset(qubit)
            if 0.2 < use < 0.35:
                with circuit.if_test((circuit.clbits[rng.randrange(2)], 1)):
                    circuit.append(one)
            else:
                circuit.append(one)
        measured = rng.sample(range(WIDTH), rng.choice((2, WIDTH)))
        circuit.measure(measured, measured)
        return circuit

    return draw


def measured(draw: Draw) -> Draw:
    def draw_again(rng: Random) -> QuantumCircuit:
        while not (circuit := draw(rng)).num_clbits:
            pass
        return circuit

    return draw_again


def with_swaps(rng: Random) -> QuantumCircuit:
    return mixed([*NARROW, *["swap"] * 20])(rng)


def with_unitaries(rng: Random) -> QuantumCircuit:
    def unitary(rng: Random) -> UnitaryGate:
        return UnitaryGate(Operator(random_circuit(rng, standard(["u", "swap", "swap", "cx"]), 2, 3)))

    return random_circuit(rng, [unitary, unitary, *standard(["cx", "ry"])], WIDTH, 8)


def annotated(rng: Random) -> QuantumCircuit:
    def gate(rng: Random) -> Any:
        inner = random_circuit(rng, standard(["h", "s", "t", "cx", "rz"]), 2, 2)
        around = random_circuit(rng, standard(["h", "s", "cx", "ry"]), 2, 2)
        base = around.compose(inner).compose(around.inverse()).to_gate()
        choices = [InverseModifier(), PowerModifier(2), ControlModifier(1, rng.randrange(2))]
        return AnnotatedOperation(base, rng.choices(choices, k=2))

    return random_circuit(rng, [gate], WIDTH, 2)


def commuting_terms(rng: Random) -> QuantumCircuit:
    circuit = QuantumCircuit(WIDTH)
    for _ in range(rng.randint(1, 2)):
        pairs = {tuple(sorted(rng.sample(range(WIDTH), 2))) for _ in range(4)}
        terms = SparsePauliOp.from_sparse_list([("ZZ", pair, angle(rng)) for pair in sorted(pairs)], WIDTH)
        circuit.append(PauliEvolutionGate(terms, 0.3), range(WIDTH))
        circuit.rx(angle(rng), rng.randrange(WIDTH))
    return circuit


def laid_out(rng: Random, *routers: Any) -> list[Any]:
    placing = [passes.SetLayout(rng.sample(range(WIDTH), WIDTH)), passes.FullAncillaAllocation(LINE)]
    return [*placing, passes.EnlargeWithAncilla(), passes.ApplyLayout(), *routers]


def partly_measured(rng: Random) -> QuantumCircuit:
    circuit = QuantumCircuit(WIDTH, 2).compose(gates(list(STANDARD))(rng), inplace=False)
    circuit.measure(rng.sample(range(WIDTH), 2), [0, 1])
    return circuit


def there_and_back(rng: Random) -> Any:
    start, end = (
        Layout.from_intlist(rng.sample(range(WIDTH), WIDTH), *QuantumCircuit(WIDTH).qregs) for _ in "ab"
    )
    return [passes.LayoutTransformation(LINE, *ends, seed=0) for ends in ((start, end), (end, start))]


def target() -> Target:
    return Target.from_configuration([*BASIS, "measure", "reset"], WIDTH, CouplingMap.from_full(WIDTH))


def preset(level: int) -> Callable[[Random], PassManager]:
    return lambda rng: generate_preset_pass_manager(
        level,
        basis_gates=[*BASIS, "if_else"],
        coupling_map=LINE,
        seed_transpiler=rng.randrange(1000),
        qubits_initially_zero=False,
    )


ANY = mixed(list(STANDARD))
# What a pass needs beyond its defaults: the passes to run, and circuits that it works on.
MAKERS: dict[str, Callable[[Random], Any]] = {
    "Collect1qRuns": lambda _: [passes.Collect1qRuns(), passes.ConsolidateBlocks(force_consolidate=True)],
    "Collect2qBlocks": lambda _: [passes.Collect2qBlocks(), passes.ConsolidateBlocks(force_consolidate=True)],
    "CollectMultiQBlocks": lambda _: [
        passes.CollectMultiQBlocks(3),
        passes.ConsolidateBlocks(force_consolidate=True),
    ],
    "CollectCliffords": lambda rng: passes.CollectCliffords(do_commutative_analysis=rng.random() < 0.5),
    "CollectLinearFunctions": lambda rng: passes.CollectLinearFunctions(rng.random() < 0.5),
    "CommutativeInverseCancellation": lambda rng: passes.CommutativeInverseCancellation(rng.random() < 0.5),
    "Optimize1qGatesDecomposition": lambda _: passes.Optimize1qGatesDecomposition(BASIS),
    "Optimize1qGatesSimpleCommutation": lambda _: passes.Optimize1qGatesSimpleCommutation(BASIS, True),
    "OptimizeAnnotated": lambda _: passes.OptimizeAnnotated(basis_gates=["u", "cx"]),
    "OptimizeCliffords": lambda _: [passes.CollectCliffords(min_block_size=1), passes.OptimizeCliffords()],
    "Split2QUnitaries": lambda _: passes.Split2QUnitaries(split_swap=True),
    "TwoQubitPeepholeOptimization": lambda _: passes.TwoQubitPeepholeOptimization(target()),
    "BasicSwap": lambda rng: laid_out(rng, passes.BasicSwap(LINE)),
    "LookaheadSwap": lambda rng: laid_out(rng, passes.LookaheadSwap(LINE, 2, 2)),
    "SabreSwap": lambda rng: laid_out(rng, passes.SabreSwap(LINE, "decay", seed=rng.randrange(1000))),
    "Commuting2qGateRouter": lambda _: [
        FindCommutingPauliEvolutions(),
        passes.Commuting2qGateRouter(passes.SwapStrategy.from_line(range(WIDTH))),
    ],
    "LayoutTransformation": there_and_back,
    **{f"preset, level {level}": preset(level) for level in range(4)},
}
DRAWS: dict[str, Draw] = {
    "CollectCliffords": mixed([*CLIFFORD, "t"]),
    "CollectLinearFunctions": mixed(["cx", "cx", "swap", "z", "x", "t"]),
    "ElidePermutations": with_swaps,
    "LightCone": partly_measured,
    "LitinskiTransformation": mixed([*CLIFFORD, "t", "tdg", "rz"]),
    "Optimize1qGates": mixed(["u1", "u2", "u3", "u", "p", "cx"]),
    "Optimize1qGatesSimpleCommutation": mixed([*BASIS, "p", "rx"]),
    "OptimizeAnnotated": annotated,
    "OptimizeCliffordT": mixed([*CLIFFORD, "t", "t", "t", "tdg", "tdg"]),
    "OptimizeCliffords": mixed(CLIFFORD),
    "OptimizeSwapBeforeMeasure": measured(with_swaps),
    "RemoveFinalReset": measured(ANY),
    "Split2QUnitaries": with_unitaries,
    "TemplateOptimization": gates(["x", "cx", "ccx"]),
    "Commuting2qGateRouter": commuting_terms,
    **dict.fromkeys(
        ["BasicSwap", "LookaheadSwap", "SabreSwap", "TwoQubitPeepholeOptimization"], mixed(NARROW)
    ),
    "StarPreRouting": mixed(["cx", "cx", "cz", "cp", "h", "ry"]),
}
# These promise less than the same action on every input.
FROM_ZEROS = ("HoareOptimizer", "RemoveResetInZeroState")
OF_RESULTS = ("LightCone", "OptimizeSwapBeforeMeasure", "RemoveFinalReset")


def shipped() -> list[str]:
    """`CollectAndCollapse` needs functions from the user, so its two subclasses stand for it."""
    return [
        name
        for name, kind in vars(passes).items()
        if inspect.isclass(kind)
        and issubclass(kind, BasePass)
        and kind.__module__.split(".")[3] in ("optimization", "routing")
        and name != "CollectAndCollapse"
    ]


def case(name: str, seed: int) -> tuple[PassManager, QuantumCircuit]:
    rng = Random(f"{name} {seed}")
    made = MAKERS.get(name, lambda _: getattr(passes, name)())(rng)
    return made if isinstance(made, PassManager) else PassManager(made), DRAWS.get(name, ANY)(rng)


def verdict_on(name: str, seed: int) -> Verdict:
    manager, circuit = case(name, seed)
    return check(
        manager,
        Transpiles(circuit),
        initial=0 if name in FROM_ZEROS else None,
        clbits=range(circuit.num_clbits) if name in OF_RESULTS else None,
    )


def judged(name: str, seed: int) -> tuple[str, str]:
    """Return the outcome with its reason, and what `Operator` says of it."""
    try:
        verdict = verdict_on(name, seed)
    except UsageError as error:
        return f"refused: {error}", ""
    except (QiskitError, TypeError, IndexError) as error:
        return f"raised: {type(error).__name__} {str(error)[:40]}", ""
    outcome = "pass" if verdict.passed else f"{verdict.outcome}: {verdict.reason}"
    manager, circuit = case(name, seed)
    if circuit.num_clbits or verdict.outcome == "undecided":
        return outcome, ""
    gap = distance(manager.run(circuit), circuit, from_zeros=name in FROM_ZEROS)
    if SAME < gap < DIFFERENT:
        return outcome, ""
    return outcome, "agrees" if verdict.passed == (gap <= SAME) else "DISAGREES"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*shipped(), *(n for n in MAKERS if "preset" in n)])
    parser.add_argument("--circuits", type=int, default=150)
    arguments, total, start = parser.parse_args(), Counter[str](), time.process_time()
    warnings.simplefilter("ignore")
    quick = Scope()
    quick.finds_suspects = False
    for name in tqdm(arguments.names, disable=None):
        with entered(quick):
            results = [judged(name, seed) for seed in range(arguments.circuits)]
        counts = Counter(
            word for outcome, twin in results for word in (outcome.partition(":")[0], twin) if word
        )
        raised = {seed for seed, (outcome, _) in enumerate(results) if outcome.startswith("raised")}
        cases = (case(name, seed) for seed in range(arguments.circuits) if seed not in raised)
        counts["edited"] = sum(manager.run(circuit) != circuit for manager, circuit in cases)
        total += counts
        tqdm.write(f"{name}: {dict(counts)}")
        firsts = {result: seed for seed, result in reversed(list(enumerate(results)))}
        for (outcome, twin), seed in firsts.items():
            if outcome.startswith("bug"):
                lines = [line for line in verdict_on(name, seed).diagnosis if "small" in line]
                outcome = f"{outcome} {'; '.join(map(str.strip, lines))}"
            if outcome != "pass" or twin == "DISAGREES":
                tqdm.write(f"    seed {seed}{twin and f' (Operator {twin})'}: {outcome}")
    print(f"{len(arguments.names)} passes and managers: {dict(total)}, {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    main()
