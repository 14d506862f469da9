"""`load_save_path`: keep a problem's Ising model on disk, under a hash of all that it was made from."""

import hashlib
import inspect
import io
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from isingcore._least_squares import LeastSquares
from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem
from isingcore.internal.files import write_atomically

FORMAT_VERSION = 1


def cached_model(
    problem: BaseProblem, csv: Path, params: dict[str, Any], folder: Path, *, force: bool
) -> IsingModel:
    """Return the unscaled model. A file that cannot be read is built again."""
    path = folder / f"model-{_fingerprint(problem, csv, params)}.npz"
    if not force:
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), path.open("rb") as file:
            arrays = np.load(file, allow_pickle=False)
            if arrays["format_version"] == FORMAT_VERSION:
                return _from_arrays(arrays)
    model = problem.calc_ising()
    buffer = io.BytesIO()
    np.savez(buffer, format_version=FORMAT_VERSION, **_to_arrays(model))
    write_atomically({path: buffer.getvalue()})
    return model


def _fingerprint(problem: BaseProblem, csv: Path, params: dict[str, Any]) -> str:
    digest = hashlib.sha256(repr((problem.name, sorted(params.items()))).encode())
    digest.update(csv.read_bytes())
    for cls in type(problem).__mro__:
        with suppress(TypeError, OSError):  # Built-in classes have no source file.
            digest.update(Path(inspect.getfile(cls)).read_bytes())
    return digest.hexdigest()[:24]


def _to_arrays(model: IsingModel) -> dict[str, Any]:
    if isinstance(model, LowRankModel):
        objective = model.objective
        budget = [] if objective.budget is None else [objective.budget, objective.exact_budget]
        return {"rows": objective.rows, "targets": objective.targets, "budget": budget, "alpha": model.alpha}
    matrix, terms = model.couplings, {"h": model.fields, "offset": model.offset}
    if model.kind == "dense":
        return terms | {"J": matrix}
    return terms | {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}


def _from_arrays(arrays: Any) -> IsingModel:
    if "rows" in arrays:
        budget, exact = arrays["budget"].tolist() or (None, False)
        return LowRankModel(
            LeastSquares(arrays["rows"], arrays["targets"], budget, bool(exact)), float(arrays["alpha"])
        )
    if "J" in arrays:
        return IsingModel(arrays["J"], arrays["h"], offset=arrays["offset"])
    from scipy.sparse import csr_array

    couplings = csr_array(
        (arrays["data"], arrays["indices"], arrays["indptr"]), shape=(len(arrays["h"]),) * 2
    )
    couplings.check_format()
    return IsingModel(couplings, arrays["h"], offset=arrays["offset"])
