"""Write the data that `limo bench --data DIR` reads.

blender --background --python scripts/make_fixtures.py -- DIR
"""

import shutil
import sys
from pathlib import Path

import bpy


def main(folder: Path) -> None:
    """The eight panoramas that Blender ships (Poly Haven, CC0) are the public test set."""
    shipped = Path(bpy.utils.system_resource("DATAFILES", path="studiolights/world"))
    shutil.copytree(
        shipped, folder / "panoramas", dirs_exist_ok=True, copy_function=shutil.copyfile
    )


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
