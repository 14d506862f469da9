"""The hooks of test selection. They load only when a flag asks for them."""

from typing import Any

import pytest

REPORT = pytest.StashKey[dict[str, Any]]()
"""What selection kept and why, as JSON. Complete from ``pytest_sessionfinish``, on xdist's controller too."""
