"""Our layouts against Qiskit's: `python -m benchmarks.devices.layouts`."""

from qiskit import transpile

from benchmarks._runner import cpu_seconds
from benchmarks.devices.circuits import memory
from benchmarks.devices.twirl import undone
from pytest_qomino._devices.experiment import Experiment, add_readout
from pytest_qomino._devices.finding import find_device
from tests.twins.fakes import fake_backend


def row(label: str, experiment: Experiment, name: str) -> str:
    """Return the share of shots that meet no error, by one forecast, under our layout and Qiskit's."""
    device, whole = find_device(name, "symmetric"), experiment.circuit.copy()
    seconds, ours = cpu_seconds(lambda: device.compiler.compile(experiment, 1))
    cells = [f"{ours.forecast.error_free:.2g} ({seconds:.1f} s)"]
    add_readout(whole, experiment.measured)
    for level in (1, 3):
        backend = fake_backend(name)
        seconds, theirs = cpu_seconds(
            lambda level=level, backend=backend: transpile(
                whole, backend, optimization_level=level, seed_transpiler=0
            )
        )
        ends = theirs.layout.final_index_layout()
        body = theirs.copy_empty_like()
        for instruction in theirs.data:
            if not set(instruction.clbits) & set(theirs.cregs[-1]):
                body.append(instruction)
        forecast = device.errors.forecast(
            body, [ends[wire] for wire in experiment.measured], device.compiler.native
        )
        cells.append(f"{forecast.error_free:.2g} ({seconds:.1f} s)")
    return f"| {label} | {name} | {' | '.join(cells)} |"


def main() -> None:
    """Print the table."""
    cases = {
        "GHZ-50": undone(50),
        "GHZ-100": undone(100),
        "surface code, distance 5, 1 round": memory("surface_code:rotated_memory_z", 5, 1),
    }
    print("| test | device | ours | Qiskit, level 1 | level 3 |")
    for label, (circuit, arguments) in cases.items():
        for name in ("fake_boston", "fake_nighthawk", "fake_torino"):
            print(
                row(label, Experiment(circuit=circuit, measured=tuple(arguments["qubits"])), name), flush=True
            )


if __name__ == "__main__":
    main()
