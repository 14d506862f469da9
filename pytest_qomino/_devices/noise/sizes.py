"""The sizes of the noise that no calibration states. docs/methods/realistic-noise.md has the sources."""

from collections import defaultdict
from collections.abc import Mapping

from qiskit.transpiler import Target

from pytest_qomino._devices.noise.schedule import Couplings
from pytest_qomino._devices.targets import Link, live_links

DRIFT = 0.5
"""The standard deviation of the logarithm of the factor between an error and its value months later."""

COHERENT_SHARE = 0.15
"""The part of a gate's error that comes, on average, from turning by the wrong angle."""

MAX_DEVIATIONS = 2.0
"""Drift and angles are drawn from normal distributions, and capped at this many standard deviations."""

# In hertz, by a link's gate: with a fixed coupling for cross-resonance, and with a tunable coupler.
_USUAL_ZZ = {"cx": -61e3, "ecr": -61e3, "cz": 4e3}


def couplings_of(target: Target, measured: Mapping[Link, float]) -> Couplings:
    """Return the ZZ of each link: as `measured`, or else what is usual for its gate."""
    couplings: dict[int, dict[int, float]] = defaultdict(dict)
    for name, table in live_links(target, keeps_dead=True).items():
        for first, second in table:
            if hertz := measured.get((first, second)) or measured.get((second, first)) or _USUAL_ZZ.get(name):
                couplings[first][second] = couplings[second][first] = hertz
    return dict(couplings)
