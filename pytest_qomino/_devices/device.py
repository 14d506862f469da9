"""A device, whatever the user gave as `backend`: something that compiles experiments and draws shots."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from qiskit.transpiler import Target

from pytest_qomino._circuits.wiring import on_wires
from pytest_qomino._core.scope import HardwareAllowance
from pytest_qomino._devices import aer
from pytest_qomino._devices.compiler import Compiler
from pytest_qomino._devices.direct import DirectSampler
from pytest_qomino._devices.experiment import Counts, Request
from pytest_qomino._devices.stated_errors import StatedErrors, TargetErrors


def derived_seed(*parts: object) -> int:
    """Return a seed unrelated to those of other `parts`. Aer repeats shots under neighbouring seeds."""
    return int.from_bytes(hashlib.sha256("|".join(map(str, parts)).encode()).digest()[:8], "big") >> 2


class Device(ABC):
    """Something that compiles experiments and draws shots.

    Attributes:
        is_hardware: Shots cost money, and the stated errors are only a guide.
        has_queue: Jobs should be few.
    """

    is_hardware = False
    has_queue = False

    def __init__(self, name: str, target: Target, errors: StatedErrors | None) -> None:
        self.name = name
        self.errors = errors
        self.compiler = Compiler(name, target, errors)

    @abstractmethod
    def run(self, requests: Sequence[Request], seed: int) -> list[Counts]:
        """Return the counts of each request, all independent of each other and of other seeds'."""

    def submit(
        self, requests: Sequence[Request], seed: int, allowance: HardwareAllowance | None
    ) -> list[Counts]:
        """Do what `run` does. A real device first books with `allowance` all that it will execute."""
        return self.run(requests, seed)


class FakeDevice(Device):
    """Aer's model of a calibration, drawn by the direct sampler where that fits, else by Aer."""

    def __init__(self, name: str, errors: TargetErrors) -> None:
        super().__init__(name, errors.target, errors)
        self.direct = DirectSampler(errors, self.compiler.native)
        self._model = aer.DeviceModel(errors)

    def run(self, requests: Sequence[Request], seed: int) -> list[Counts]:
        return [
            (self.direct.sample if self.direct.fits(request.compiled) else self.on_aer)(
                request, derived_seed(seed, index)
            )
            for index, request in enumerate(requests)
        ]

    def on_aer(self, request: Request, seed: int) -> Counts:
        """Return the counts of one request from Aer."""
        aer.method_for(request.compiled, is_noisy=True)  # Refuse before the model is built.
        circuit = self.compiler.measuring(request)
        relaxing = self._model.with_relaxing_delays(circuit)
        order = aer.neighbourly_order(relaxing)
        model = self._model.for_circuit(circuit, order)
        return aer.run_on_aer(model, on_wires(relaxing, order), request.compiled, request.shots, seed)


class ModelDevice(Device):
    """Aer with the user's noise model, or with none."""

    def __init__(self, name: str, target: Target, errors: StatedErrors, model: Any) -> None:
        super().__init__(name, target, errors)
        self._model = model

    def run(self, requests: Sequence[Request], seed: int) -> list[Counts]:
        return [
            aer.run_on_aer(
                self._model, self.compiler.measuring(r), r.compiled, r.shots, derived_seed(seed, index)
            )
            for index, r in enumerate(requests)
        ]
