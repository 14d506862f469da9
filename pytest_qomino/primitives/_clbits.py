"""What the Sampler and the backend share: the clbits of each shot of a circuit."""

from collections.abc import Sequence

import numpy as np

from pytest_qomino.primitives._sending import Draw, Sender
from pytest_qomino.primitives._templates import BoundTemplate


def sample_clbits(sender: Sender, jobs: Sequence[tuple[BoundTemplate, int]]) -> list[np.ndarray]:
    """Return a table of shots by clbit for each circuit and its number of shots."""
    draws = [
        Draw(bound, dict.fromkeys(bound.template.program.final_measurements.values(), "Z"), shots)
        for bound, shots in jobs
    ]
    drawn = iter(sender.tables([draw for draw in draws if draw.width]))
    tables = []
    for draw in draws:
        template, num_final = draw.bound.template, len(draw.axes)
        clbits = np.zeros((draw.shots, template.program.frame.num_clbits), bool)
        if draw.width:
            outcomes = next(drawn)
            if template.keeps_clbits:
                clbits[:] = outcomes[:, num_final:]
            clbits[:, list(template.program.final_measurements)] = outcomes[:, :num_final]
        tables.append(clbits)
    return tables
