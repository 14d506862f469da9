"""Is the best device the best, and the budget's top item the top? `python -m benchmarks.devices.spending`."""

import argparse
import random
from typing import Any
from unittest import mock

from qiskit import QuantumCircuit

from benchmarks._runner import RESULTS, Row, run_tasks
from pytest_qomino import Verdict, check
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.forecast import Qubits
from pytest_qomino._devices.noise.stated_errors import InstructionNoise, TargetErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice, named_fake
from pytest_qomino._plugin.records import record_of
from pytest_qomino._plugin.several_devices import COMPARING_SHOTS
from pytest_qomino._report.comparison import DeviceComparison

DEVICES = ["fake_fez", "fake_torino", "fake_marrakesh", "fake_sherbrooke", "fake_cairo", "fake_brisbane"]
TRUE_SHOTS = 20_000


class Without(TargetErrors):
    """A device's errors, less one kind."""

    def __init__(self, errors: TargetErrors, kind: str) -> None:
        super().__init__(errors.target)
        self._kind = kind

    def readout(self, qubit: int) -> tuple[float, float]:
        return (0.0, 0.0) if self._kind == "readout" else super().readout(qubit)

    def channel(self, instruction: Any, qubits: Qubits) -> InstructionNoise:
        gates = "two_qubit_gates" if len(qubits) > 1 else "one_qubit_gates"
        if self._kind == {"delay": "idling", "measure": "readout"}.get(instruction.name, gates):
            return InstructionNoise(0.0, (0.0,) * len(qubits), (1.0,) * len(qubits))
        return super().channel(instruction, qubits)


def generated(draw: random.Random) -> QuantumCircuit:
    """Return 2 to 6 qubits with up to 40 gates. One circuit in four has delays."""
    circuit = QuantumCircuit(width := draw.randint(2, 6))
    linking, waiting = draw.uniform(0.05, 0.6), draw.choice([0, 0, 0, 0.3])
    for _ in range(draw.choice([4, 8, 16, 40])):
        if draw.random() < linking:
            circuit.cx(*draw.sample(range(width), 2))
        else:
            circuit.u(*(draw.uniform(0, 6.28) for _ in range(3)), qubit := draw.randrange(width))
            if draw.random() < waiting:
                circuit.delay(draw.choice([4, 16]), qubit, unit="us")
    return circuit


def _true(circuit: QuantumCircuit, device: str, seed: int) -> Verdict:
    return check(circuit, _expected(circuit), backend=device, shots=TRUE_SHOTS, retry_budget=0, seed=seed)


def _expected(circuit: QuantumCircuit) -> QuantumCircuit:
    expected = circuit.copy_empty_like()
    expected.data = [one for one in circuit.data if one.name != "delay"]
    return expected


def measure(seed: int) -> Row:
    """Name a best of three devices and a top item; then measure both anew, with twenty times the shots."""
    circuit = generated(draw := random.Random(seed))
    devices, comparison = draw.sample(DEVICES, 3), DeviceComparison()
    for device in devices:
        verdict = check(
            circuit, _expected(circuit), backend=device, shots=COMPARING_SHOTS, error_budget="always"
        )
        place = {"test": "", "device": device, "devices": devices}
        record = record_of(Judged(verdict, Settings.from_values({}), None), None) | {"compared": place}
        comparison.add([record], has_failed=False)
    true = {device: _true(circuit, device, seed=1) for device in devices}
    named, least = true[comparison.tables()[0]["best"]], min(true.values(), key=lambda one: one.device_error)
    kinds, left = verdict.error_budget.kinds, {}
    for kind in (kind for kind, share in kinds.items() if share):
        original = named_fake(device, "symmetric")
        quieter = FakeDevice(device, Without(original.errors, kind))
        quieter.compiler = original.compiler  # So that the same gates run on the same qubits.
        with mock.patch("pytest_qomino._check.find_device", return_value=quieter):
            left[kind] = _true(circuit, device, seed=2).device_error
    return {
        "is_least": named is least,
        "is_within": named.device_error_interval[0] <= least.device_error,
        "top": max(kinds, key=kinds.__getitem__),
        "helps_most": min(left, key=left.__getitem__),
    }


def main() -> None:
    """Print how often each was right."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--circuits", type=int, default=100)
    tasks = [{"seed": seed} for seed in range(parser.parse_args().circuits)]
    rows = run_tasks(measure, tasks, RESULTS / "spending.jsonl")
    least, within = (sum(row[name] for row in rows) for name in ("is_least", "is_within"))
    print(f"Of {len(rows)} devices named best, {least} have the least error, and {within} are within it.")
    for kind in sorted({row["top"] for row in rows}):
        own = [row["helps_most"] == kind for row in rows if row["top"] == kind]
        print(f"{kind} is the top item in {len(own)}, and taking it away helps most in {sum(own)}.")


if __name__ == "__main__":
    main()
