"""Run the demo, the tests or the checks, first installing what they need into .venv/.

The backend and Blender (the bpy wheel) get an environment each, as they have in real use.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
PYTHON_FOR_BLENDER = {"4.2": "3.11", "4.5": "3.11", "5.2": "3.13", "5.3": "3.13"}
_SHARED_OUT = ("--numprocesses=2", "--dist=loadfile", "--durations=15")


def call(*command: "str | Path", **variables: "str | Path") -> None:
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    if status := subprocess.call(command, env=environment, cwd=ROOT):
        sys.exit(status)


@cache
def find_python(version: str) -> Path:
    """This interpreter, one on the PATH or in pyenv, or else one that uv fetches."""
    if version == "{}.{}".format(*sys.version_info):
        return Path(sys.executable)
    where = ["-c", "import sys; print(sys.executable)"]
    if program := shutil.which(f"python{version}"):
        variables = {**os.environ, "PYENV_VERSION": version}
        found = subprocess.run([program, *where], env=variables, capture_output=True, text=True)
        if found.returncode == 0:
            return Path(found.stdout.strip())
    print(f"Fetching Python {version} with uv")
    call(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--upgrade",
        "--target",
        VENV / "uv",
        "uv",
    )
    uv = [str(VENV / "uv" / "bin" / "uv"), "run", "--no-project", "--python", version, "python"]
    found = subprocess.run([*uv, *where], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        sys.exit(f"This needs Python {version}. Install it, and run this again.")
    return Path(found.stdout.strip())


def set_up_backend() -> Path:
    from limo_addon import environment, jobs

    folder = VENV / "backend"
    python = jobs.finish(environment.set_up_backend(folder, find_python(PYTHON), "dev"), print)
    if not shutil.which("limo", path=python.parent):
        jobs.finish(environment.install(folder, "Installing limo", ["--no-deps", "-e", str(ROOT)]))
    return python


def set_up_blender(version: str) -> Path:
    """Returns an executable that behaves like `blender`."""
    from limo_addon import environment, jobs

    folder, packages = (
        VENV / f"blender-{version}",
        [f"bpy=={version}.*", "pytest<10", "pytest-blender"],
    )
    if not environment.is_ready(folder, packages):
        jobs.finish(environment.create(folder, find_python(PYTHON_FOR_BLENDER[version])), print)
        jobs.finish(environment.install(folder, f"Installing Blender {version}", packages), print)
        environment.mark_ready(folder, packages)
    python = environment.interpreter(folder)
    command = [str(python), "-P", str(ROOT / "scripts" / "blender_wheel.py")]
    if sys.platform == "win32":  # By relative paths, as cmd would misread accents and % signs.
        script = os.path.relpath(command[-1], python.parent)
        launcher, text = "blender.cmd", f'@"%~dp0python.exe" -P "%~dp0{script}" %*\n'
    else:
        launcher, text = "blender", f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'
    python.with_name(launcher).write_text(text, encoding="utf-8")
    python.with_name(launcher).chmod(0o755)
    return python.with_name(launcher)


def set_up_all(versions: "list[str]") -> "tuple[Path, list[Path]]":
    """The backend and the Blenders side by side, as pip uses one core."""
    for version in (PYTHON, *(PYTHON_FOR_BLENDER[version] for version in versions)):
        find_python(version)  # First, or both threads might install uv.
    with ThreadPoolExecutor(1) as pool:
        blenders = pool.map(set_up_blender, versions)
        return set_up_backend(), list(blenders)


def test(versions: "list[str]", pytest_arguments: "list[str]") -> None:
    python, blenders = set_up_all(versions)
    backend: list[str | Path] = [python, "-m", "pytest", "tests/backend", *_SHARED_OUT]
    backend += pytest_arguments
    variables = {**os.environ, "LIMO_BLENDER": str(blenders[0]), "OMP_NUM_THREADS": "1"}
    # The backend's tests run meanwhile, and report last.
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(backend, stdout=log, stderr=log, env=variables, cwd=ROOT) as beside:
            statuses = [test_addon(python, blender, pytest_arguments) for blender in blenders]
        log.seek(0)
        shutil.copyfileobj(log, sys.stdout.buffer)
    if any(statuses) or beside.returncode:
        sys.exit(1)


def test_addon(python: Path, blender: Path, pytest_arguments: "list[str]") -> int:
    """pytest-blender runs the tests again, inside Blender."""
    command: list[str | Path] = [
        blender.with_name("pytest"),
        "--blender-executable",
        blender,
        "tests/addon",
    ]
    variables = {"LIMO_PYTHON": str(python), "BLENDER_USER_RESOURCES": str(VENV / "profile")}
    return subprocess.call([*command, *pytest_arguments], env=os.environ | variables, cwd=ROOT)


def render_fixtures(python: Path, blender: Path, folder: Path) -> None:
    """The rooms resume, and the offices are kept. Insertions show today's estimator, so are not."""
    call(python, "scripts/room_fixtures.py", blender, folder)
    script: list[str | Path] = [blender, "--background", "--python"]
    if not (folder / "lights.done").exists():
        call(*script, "scripts/light_fixtures.py", "--", folder)
        (folder / "lights.done").touch()
    call(*script, "scripts/make_insertions.py", "--", folder, LIMO_PYTHON=python)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(subprocess.call([str(find_python(PYTHON)), *sys.argv]))
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = ["demo", "test", "lint", "bench", "zip", "backend", "install"]
    parser.add_argument("task", choices=tasks)
    parser.add_argument(
        "--blender", action="append", choices=PYTHON_FOR_BLENDER, help="test repeats for each"
    )
    options, rest = parser.parse_known_args()
    versions = options.blender or [max(PYTHON_FOR_BLENDER)]
    if options.task == "test":
        test(versions, rest)
    elif options.task == "install":
        set_up_all(versions)
    elif options.task == "lint":
        python = set_up_backend()
        for tool in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
            call(python, "-m", *tool)
    elif options.task == "backend":
        print(f"The command is {set_up_backend().with_name('limo')}")
    elif options.task == "zip":
        (ROOT / "dist").mkdir(exist_ok=True)
        call(set_up_blender(versions[0]), "--command", "extension", "build", "--output-dir", "dist")
    else:
        python, blender = set_up_backend(), set_up_blender(versions[0])
        fixtures = ROOT / "out" / "fixtures"
        call(blender, "--background", "--python", "scripts/make_fixtures.py", "--", fixtures)
        if options.task == "bench":
            render_fixtures(python, blender, fixtures)
            call(python, "-m", "limo", "bench", "--data", fixtures, *rest, LIMO_BLENDER=blender)
        else:
            call(python, "scripts/demo.py", blender, fixtures, ROOT / "out" / "demo", *rest)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    try:
        main()
    except RuntimeError as error:  # LimoError, which an older Python could not import.
        sys.exit(str(error))
