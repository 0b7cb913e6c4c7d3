"""Private Python environments for the backend. Nothing here needs bpy or admin rights."""

import shutil
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from . import ROOT, LimoError
from .jobs import Job, Status
from .processes import Outcome, run_process
from .worker import Backend, stop_waiting

TORCH = "torch==2.13.0"
_TORCH_INDEX = "https://download.pytorch.org/whl"
_GET_PIP = "https://bootstrap.pypa.io/get-pip.py"
_FETCH = "import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])"


def interpreter(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def requirements(extra: str | None = None) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return project["dependencies"] + (project["optional-dependencies"][extra] if extra else [])


def is_ready(folder: Path, packages: Sequence[str]) -> bool:
    """True only once a set-up has run to its end, so an interrupted one is never trusted."""
    marker = folder / "installed.txt"
    if not (marker.is_file() and interpreter(folder).exists()):
        return False
    return set(packages) <= set(marker.read_text(encoding="utf-8").splitlines())


def mark_ready(folder: Path, packages: Sequence[str]) -> None:
    (folder / "installed.txt").write_text("\n".join(packages), encoding="utf-8")


def set_up_backend(folder: Path, base: Path, extra: str | None = None) -> Job[Path]:
    """Install the backend's libraries and fetch its model. Returns the interpreter."""
    packages = requirements(extra)
    if not is_ready(folder, packages):
        stop_waiting()
    if not is_ready(folder, requirements()):
        yield from create(folder, base)
        for choice in torch_choices(sys.platform, shutil.which("nvidia-smi") is not None):
            outcome = yield from _pip(folder, "Installing torch", choice)
            if outcome.status == 0:
                break
        _check(outcome, "install torch")
    if not is_ready(folder, packages):
        yield from install(folder, "Installing libraries", packages)
        mark_ready(folder, packages)
    yield from Backend(interpreter(folder)).run("Getting the model", "download")
    return interpreter(folder)


def torch_choices(platform: str, nvidia: bool) -> list[list[str]]:
    """Arguments for pip, best first. PyPI's torch has CUDA on Linux, and on Linux only."""
    brief = ["--retries", "1"]
    if platform == "linux" and not nvidia:
        cpu = f"{TORCH}+cpu"  # From the user's own indexes, if they carry it.
        return [[cpu, *brief], [cpu, *brief, "--index-url", f"{_TORCH_INDEX}/cpu"], [TORCH]]
    if platform == "win32" and nvidia:
        return [[TORCH, *brief, "--index-url", f"{_TORCH_INDEX}/cu130"], [TORCH]]
    return [[TORCH]]


def create(folder: Path, base: Path) -> Job[None]:
    """An empty environment with pip. It replaces whatever an earlier attempt left."""
    stage, python = "Creating the environment", interpreter(folder)
    if folder.exists() and any(folder.iterdir()) and not (folder / ".limo-environment").exists():
        raise LimoError(f"{folder}: holds files that are not LiMo's")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".limo-environment").touch()
    outcome = yield from run_process(stage, [base, "-m", "venv", "--without-pip", folder])
    _check(outcome, "create an environment")
    # Linux distributions leave ensurepip out, so borrow another pip, or else fetch one.
    script = folder / "get-pip.py"
    ways: list[list[str | Path]] = [[python, "-m", "ensurepip"]]
    for lender in (base, shutil.which("python3") or base):
        ways.append([lender, "-m", "pip", "--python", python, "install", "--no-input", "pip"])
    for way in ways:
        if (yield from run_process(stage, way)).status == 0:
            return
    outcome = yield from run_process(stage, [python, "-c", _FETCH, _GET_PIP, script])
    _check(outcome, "get pip; install your system's python3-venv package")
    _check((yield from run_process(stage, [python, script])), "install pip")


def install(folder: Path, stage: str, packages: Sequence[str]) -> Job[None]:
    _check((yield from _pip(folder, stage, packages)), "install the libraries")


def _pip(folder: Path, stage: str, arguments: Sequence[str]) -> Job[Outcome]:
    def hear(line: str) -> Status | None:
        if line.startswith("Collecting "):
            return Status(f"{stage}: {line.split()[1]}", idle=True)
        return Status(stage, idle=True) if line.startswith("Installing collected") else None

    options = ["--no-input", "--disable-pip-version-check"]
    return run_process(
        stage, [interpreter(folder), "-m", "pip", "install", *options, *arguments], hear
    )


def _check(outcome: Outcome, action: str) -> None:
    if outcome.status:
        print("\n".join(outcome.tail))
        raise LimoError(f"Could not {action}: {outcome.last_line}")
