import os
import subprocess
import sys

import bpy
import pytest
from addon_support import ROOT, module


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    target = tmp_path_factory.mktemp("dist") / "limo.zip"
    tool = bpy.utils.system_resource("SCRIPTS", path="addons_core/bl_pkg/cli") + "/blender_ext.py"
    for arguments in (
        ["build", "--source-dir", ROOT, "--output-filepath", target],
        ["validate", target],
    ):
        subprocess.run([sys.executable, tool, *arguments], check=True)
    return target


@pytest.fixture(scope="session", autouse=True)
def installed(extension_zip):
    """Every test drives the add-on as users get it: built, then installed from the zip."""
    assert os.environ.get("BLENDER_USER_RESOURCES"), "point this at a folder that tests may fill"
    bpy.ops.extensions.package_install_files(
        filepath=str(extension_zip), repo="user_default", enable_on_install=True
    )


@pytest.fixture(autouse=True)
def scene(installed):
    with pytest.MonkeyPatch.context() as patch:  # Else every test would import torch anew.
        patch.setattr(module("worker"), "stop_waiting", lambda: None)
        bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.world = bpy.data.worlds.new("Mine")
    return bpy.context.scene
