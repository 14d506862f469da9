"""Take the code from the folder above. An unpacked source distribution has its own copy."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGES = ("pytest_qomino", "qtcs", "isingcore")


class SharedCode(BuildHookInterface):
    """Hatchling finds this class by its base."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        source = here if (here / PACKAGES[0]).is_dir() else here.parent
        if version == "editable":
            raise RuntimeError("The slim install cannot be editable. Run pip install -e on the folder above.")
        build_data["force_include"] |= {str(source / name): name for name in PACKAGES}
        if self.target_name == "wheel":
            build_data["extra_metadata"][str(source / "LICENSE")] = "LICENSE"
        else:
            build_data["force_include"][str(source / "LICENSE")] = "LICENSE"
