"""Stands in for the `blender` executable, on top of the bpy wheel.

It knows what pytest-blender and this project's scripts ask for: --version, a .blend file,
--python, --python-expr, --command extension, and arguments after `--`.
"""

import os
import runpy
import sys
import traceback
from pathlib import Path

import bpy


def run(arguments: list[str]) -> None:
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            return
        if argument == "--version":
            print("Blender {}.{}.{}".format(*bpy.app.version))
        elif argument in ("--python", "-P"):
            script = next(remaining)
            code = compile(Path(script).read_bytes(), script, "exec")
            exec(code, {"__name__": "__main__", "__file__": script})
        elif argument == "--python-expr":
            exec(next(remaining), {"__name__": "__main__"})
        elif argument == "--online-mode":
            bpy.context.preferences.system.use_online_access = True
        elif argument == "--command" and next(remaining) == "extension":
            tool = bpy.utils.system_resource("SCRIPTS", path="addons_core/bl_pkg/cli")
            sys.argv[1:] = remaining
            runpy.run_path(f"{tool}/blender_ext.py", run_name="__main__")
        elif argument.endswith(".blend"):
            bpy.ops.wm.open_mainfile(filepath=str(Path(argument).absolute()))
        elif argument not in ("-b", "--background", "--factory-startup"):
            sys.exit(f"{argument}: only real Blender takes this argument")


def main() -> int:
    try:
        run(sys.argv[1:])
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
            return 1
        return end.code or 0
    except Exception:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # The wheel can hang or crash while the interpreter shuts down.
