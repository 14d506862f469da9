"""What the releases offered and stored. Never write these files anew: add others.

`stored/0.2.0/` is from commit d0e02e5, and the rest from 0.1.0, which is commit 349c22e.
"""

import shutil
from pathlib import Path

import pytest

collect_ignore = ["stored"]
STORED = Path(__file__).with_name("stored")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Copy one folder of `stored/` to the working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(STORED / name, tmp_path, dirs_exist_ok=True)
