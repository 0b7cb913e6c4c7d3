import sys
import zipfile
from pathlib import Path

import pytest
from addon_support import module


def make_wheel(folder):
    path = folder / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        wheel.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n"
        )
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return str(path)


def test_set_up_counts_only_once_it_has_finished(tmp_path, monkeypatch):
    environment, finish = module("environment"), module("jobs").finish
    folder, wheel = tmp_path / "env", make_wheel(tmp_path)
    monkeypatch.setattr(
        environment, "torch_choices", lambda *_: [["--no-index", "absent"], [wheel]]
    )
    monkeypatch.setattr(
        environment, "requirements", lambda extra=None: [wheel, *["tiny"] * bool(extra)]
    )

    def run_until(stage):
        job = environment.set_up_backend(folder, Path(sys.executable))
        next(status for status in job if status.stage.startswith(stage))
        job.close()

    run_until("Installing torch")
    assert not environment.is_ready(folder, [wheel])
    run_until("Getting the model")
    assert environment.is_ready(folder, [wheel]) and not environment.is_ready(folder, ["newer"])
    command = [environment.interpreter(folder), "-m", "tiny"]
    assert finish(module("processes").run_process("", command)).last_line == "tiny works"

    (folder / "kept").touch()  # An extra goes into the environment as it is.
    job = environment.set_up_backend(folder, Path(sys.executable), "diffusion")
    next(status for status in job if status.stage.startswith("Getting the model"))
    job.close()
    assert environment.is_ready(folder, ["tiny"]) and (folder / "kept").exists()


def test_a_folder_that_is_not_ours_is_never_cleared(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(RuntimeError, match="not LiMo's"):
        module("jobs").finish(module("environment").create(tmp_path, Path(sys.executable)))
    assert (tmp_path / "thesis.txt").exists()


def test_linux_without_a_gpu_tries_for_a_cpu_build_first():
    choices = module("environment").torch_choices
    assert choices("linux", False)[0][0].endswith("+cpu")
    assert "cpu" not in str(choices("linux", True))


def test_without_ensurepip_or_another_pip_one_is_fetched(tmp_path, monkeypatch):
    environment = module("environment")
    run = environment.run_process

    def without_pip(stage, command):
        lacking = "ensurepip" in command or "pip" in command
        return run(stage, [command[0], "-c", "raise SystemExit(1)"] if lacking else command)

    monkeypatch.setattr(environment, "run_process", without_pip)
    monkeypatch.setattr(environment, "_GET_PIP", (tmp_path / "get.py").as_uri())
    with pytest.raises(RuntimeError, match="python3-venv"):
        module("jobs").finish(environment.create(tmp_path / "env", Path(sys.executable)))
    (tmp_path / "get.py").write_text("import sys; open(sys.prefix + '/has-pip', 'w').close()")
    module("jobs").finish(environment.create(tmp_path / "env", Path(sys.executable)))
    assert (tmp_path / "env" / "has-pip").exists()
