"""Render a data set of plates and true light probes, without a window. Run it again to resume.

    blender --background --python scripts/generate.py -- -o DIR --seeds 1-100 --kind indoor
    blender --background room.blend --python scripts/generate.py -- -o DIR --motion all

With a .blend file open, it is the scene. All other options are those of `limo generate`, which
docs/data-sets.md lists. Exit status: 0 done, 2 bad input, 1 our fault.
"""

import argparse
import runpy
import sys
import traceback
from pathlib import Path

import bpy


def main() -> int:
    parser = argparse.ArgumentParser(
        "generate.py",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    given = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    options, others = parser.parse_known_args(given)
    api = runpy.run_path(str(Path(__file__).with_name("estimate.py")))["load_api"]()
    try:
        result = api.generate_dataset(
            options.output,
            blends=[bpy.data.filepath] if bpy.data.filepath else [],
            arguments=others,
            report=lambda status: print(status, flush=True),
        )
    except (api.LimoError, OSError) as error:
        print(f"limo: {error}", file=sys.stderr)
        return 1 if isinstance(error, api.BackendError) else 2
    print(*result.warnings, result, sep="\n")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:  # Blender would print it, and exit with 0.
        traceback.print_exc()
        sys.exit(1)
