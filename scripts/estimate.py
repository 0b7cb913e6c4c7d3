"""Light a scene from footage, without a window.

    blender --background scene.blend --python scripts/estimate.py -- FOOTAGE -o DIR --save lit.blend

Exit status: 0 done, 2 bad input, 1 our fault.
"""

import argparse
import importlib
import sys
import traceback
from functools import partial
from pathlib import Path
from types import ModuleType

import bpy


def load_api() -> ModuleType:
    """The installed extension's, else that of the checkout around this script."""
    import addon_utils

    for module in addon_utils.modules():
        if module.__name__.startswith("bl_ext.") and module.__name__.endswith(".limo"):
            return importlib.import_module(f"{module.__name__}.limo_addon.api")
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    return importlib.import_module("limo_addon.api")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "estimate.py", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("footage", help="a still, a movie, a folder, or any frame of a sequence")
    add("-o", "--output", metavar="DIR", help="for the maps; else a new folder under limo/")
    add("--save", metavar="FILE.blend", help="save the lit scene; else only the maps are written")
    add("--probe", metavar="OBJECT", help="measure the light at this object")
    add("--depth", metavar="PATH", help="an EXR depth pass, or any frame of one")
    add("--time", choices=["animated", "static", "independent"], default="animated")
    add("--solver", choices=["fast", "paper"], default="fast")
    add("--balls", action="store_true", help="take the light from chrome and grey balls in view")
    add("--frame-offset", type=int, default=0, help="scene frame less footage frame")
    add("--colorspace", metavar="NAME", help="of the footage; else from its tags")
    add("--single", action="store_true", help="take a numbered file alone, not its sequence")
    add("--save-spheres", action="store_true", help="also write the balls")
    add("--set-up", action="store_true", help="set the backend up first; needs --online-mode")
    options = parser.parse_args(arguments)
    if options.balls and (options.probe or options.depth):
        parser.error("--balls measures the light where the balls are: drop --probe and --depth")
    return options


def main() -> int:
    options = parse(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    api = load_api()

    def report(status: object) -> None:
        print(status, flush=True)

    try:
        if options.probe and options.probe not in bpy.data.objects:
            raise api.LimoError(f"--probe: there is no object called {options.probe!r}")
        if options.set_up:
            api.set_up_backend(report)
        place = {"probe": bpy.data.objects.get(options.probe or ""), "depth": options.depth}
        run = api.measure_balls if options.balls else partial(api.estimate, **place)
        lighting = run(
            options.footage,
            options.output,
            report=report,
            solver=options.solver,
            time=options.time,
            sequence=not options.single,
            frame_offset=options.frame_offset,
            colorspace=options.colorspace,
            save_spheres=options.save_spheres,
        )
        if options.save:
            target = api.resolve(options.save)
            target.parent.mkdir(parents=True, exist_ok=True)
            bpy.ops.wm.save_as_mainfile(filepath=str(target))
    except (RuntimeError, OSError) as error:
        print(f"limo: {error}", file=sys.stderr)
        return 1 if isinstance(error, api.BackendError) else 2
    print(lighting, *lighting.warnings, sep="\n")
    return 0


if __name__ == "__main__":
    try:
        status = main()
    except Exception:  # Blender would print it, and exit with 0.
        traceback.print_exc()
        status = 1
    if status:  # Otherwise Blender goes on to its next argument, such as --render-anim.
        sys.exit(status)
