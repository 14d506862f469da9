"""The runtime's own fake backends, by name. Qomino reads their calibration files without them."""

import functools
import warnings

from qiskit_ibm_runtime import fake_provider


@functools.cache
def fake_backend(name):
    kind = next(kind for kind in vars(fake_provider).values() if getattr(kind, "backend_name", None) == name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # fake_nighthawk warns that its errors are not typical.
        return kind()
