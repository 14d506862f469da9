"""A dry run sends nothing, and its bounds hold for the run that follows."""

import math
import random
from collections import Counter
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2

from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Equivalent,
    Expectation,
    PostSelected,
    TruthTable,
    check,
)
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._devices.providers import sampler_options, samplers
from pytest_qomino._devices.providers.sampler_options import NO_TWIRLING, Twirling
from tests.plugin.hardware import MOCK_DEVICE, shots_sent


def test_nothing_is_sent_even_with_the_opt_in_and_no_such_test_looks_passed(project):
    project.write(f"""{MOCK_DEVICE}
def test_two_checks():
    on_hardware()
    assert right(backend=Device())

def test_fake(): right(backend="fake_manila")

def test_ideal(): right()

def test_bug(): bug(backend=Device())
""")
    for more in ([], ["--qomino-allow-hardware", "--qomino-max-hardware-shots=16000"]):
        result = project.run("--qomino-dry-run", *more)
        result.assert_outcomes(passed=1, failed=1, skipped=2)
        assert shots_sent(project.path) == 0
        result.stdout.fnmatch_lines(
            [
                "Device *2 *2 to 4 *5 to 10 *1,124 to 8,293",
                "fake_manila *1 *1 to 2 *4 to 8 *1,024 to 8,192",
                "The cap of 16,000 shots may stop the run*"
                if more
                else "That fits the cap of 100,000 shots.",
                "Some tests failed.*",
            ]
        )


class Unknown(BaseSamplerV2):
    def run(self, pubs, *, shots=None):
        raise AssertionError


def lookalike():
    circuit = QuantumCircuit(2)
    circuit.x(1)
    return circuit


EXPECTATIONS = [
    "10",
    TruthTable(lambda value: value ^ 2),
    Distribution({"10": 1}),
    Expectation({"ZI": 1, "XI": 0.3, "YZ": 0.1}, -1),
    PostSelected("1", given={0: "0"}, probability=1),
    BlockEncoding([[0, 1], [1, 0]], ancillas=[0]),
    Equivalent(lookalike()),
]


@pytest.mark.parametrize("seed", range(8 * len(EXPECTATIONS)))
def test_a_run_stays_between_the_bounds(seed, monkeypatch):
    draw, spent = random.Random(seed), Counter()
    twirling = draw.choice(
        [NO_TWIRLING, NO_TWIRLING, Twirling(None, None), Twirling(3, 50), Twirling(7, None)]
    )
    settings = {
        "exact": draw.choice([True, False]),
        "oracle": draw.choice(["adaptive", "adaptive", "paper"]),
        "max_device_error": draw.choice([None, None, 0.5]),
        "retry_budget": draw.choice([0, 777, 8128, 30_000]),
        "backend": Unknown(),
    }
    rng, flip, tilt = np.random.default_rng(seed), draw.choice([0.02, 0.3, 0.49]), draw.choice([0.5, 0.68])

    def job(sampler, name, circuits, shots, **_):
        """Answer with a Bloch vector that is hard to judge: near a tie, or turned to the probes' limit."""
        spent.update(jobs=1, circuits=len(circuits), shots=len(circuits) * twirling.executed(shots))
        tables = []
        for circuit in circuits:
            angles = [0.0, 0.0]
            for one in circuit.data:
                if one.name == "u":
                    angles[circuit.find_bit(one.qubits[0]).index] += one.params[0] * math.cos(one.params[2])
            ones = [0.5 - (0.5 - flip) * math.cos(angle + tilt * (seed % 2)) for angle in angles]
            tables.append(rng.random((shots, 2)) < ones)
        return tables

    monkeypatch.setattr(samplers, "sampler_job", job)
    monkeypatch.setattr(sampler_options, "twirling_of", lambda _: twirling)
    expected, dry, real, bounds = EXPECTATIONS[seed // 8], Scope(), Scope(), SimpleNamespace()
    dry.foresee = lambda _, least, most: vars(bounds).update(least=astuple(least), most=astuple(most))
    real.hardware = HardwareAllowance(10**9, "")
    with entered(dry):
        check(lookalike(), expected, **settings)
    assert not spent
    with entered(real):
        check(lookalike(), expected, **settings)
    for least, used, most in zip(bounds.least, spent.values(), bounds.most, strict=True):
        assert least <= used <= most
