"""What `limo generate` and `limo bake` run in each Blender that they start. Not for direct use."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from limo_addon.truth.tasks import main

main(Path(sys.argv[-1]))
