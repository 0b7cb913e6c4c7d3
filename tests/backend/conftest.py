import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def blender():
    """Runs a script in Blender."""
    if "LIMO_BLENDER" not in os.environ:
        pytest.skip("set LIMO_BLENDER to a Blender executable, or use scripts/run.py test")

    def run(script, *arguments):
        command = [os.environ["LIMO_BLENDER"], "--background", "--python", ROOT / script, "--"]
        subprocess.run([*command, *arguments], check=True, capture_output=True)

    return run


@pytest.fixture(scope="session")
def test_set(blender, tmp_path_factory):
    """The folder of Blender's eight panoramas."""
    folder = tmp_path_factory.mktemp("fixtures")
    blender("scripts/make_fixtures.py", folder)
    return folder / "panoramas"
