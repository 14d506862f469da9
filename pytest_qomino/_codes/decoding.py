"""Decode shots by minimum-weight matching, with PyMatching."""

import math
from collections import defaultdict

import numpy as np

from pytest_qomino._codes.faults import FaultModel, NoFaultModel
from pytest_qomino._core.bits import ones_of

_FAULT_RATE = 1e-3  # Of each instruction. Only the ratios of the edges' weights depend on it, and little.
_UNFORESEEN = 1e-12  # A device has errors that the circuit as written lacks. They must be matched too.


class Decoder:
    """Each observable has a graph of its own, on the detectors that guard it."""

    def __init__(self, model: FaultModel) -> None:
        self._graphs = [_Graph(model, model.observable(index)) for index in range(model.num_observables)]

    def predicted(self, detections: np.ndarray) -> np.ndarray:
        """From a table of shots by detector, return which observables were flipped in each shot."""
        return np.column_stack([graph.predicted(detections) for graph in self._graphs])


class _Graph:
    def __init__(self, model: FaultModel, observable: int) -> None:
        import pymatching

        guards = model.guarding(observable)
        if heavy := [symptom for symptom in model.elementary if (symptom & guards).bit_count() > 2]:
            (fault,) = model.faults_with([min(heavy)])
            count = (min(heavy) & guards).bit_count()
            raise NoFaultModel(fault.path, f"has a fault that flips {count} detectors at once")
        self._columns = list(ones_of(guards))
        node_of = {detector: node for node, detector in enumerate(self._columns)}
        edges: dict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])  # Without the observable, and with.
        for detector in self._columns:
            edges[1 << detector][0] = _UNFORESEEN
        for symptom, rate in model.rates.items():
            if 0 < (symptom & guards).bit_count() <= 2:
                edges[symptom & guards][bool(symptom & observable)] += _FAULT_RATE * rate
        self._matching = pymatching.Matching()
        for edge, (plain, flipping) in edges.items():
            nodes = [node_of[detector] for detector in ones_of(edge)]
            add = self._matching.add_edge if len(nodes) == 2 else self._matching.add_boundary_edge
            weight = math.log1p(1 / max(plain, flipping))
            add(*nodes, fault_ids={0} if flipping > plain else set(), weight=weight)
        self._matching.ensure_num_fault_ids(1)

    def predicted(self, detections: np.ndarray) -> np.ndarray:
        if not self._columns:
            return np.zeros(len(detections), dtype=bool)
        shots = np.ascontiguousarray(detections[:, self._columns], dtype=np.uint8)
        return self._matching.decode_batch(shots)[:, 0].astype(bool)
