"""Settings of the whole process, which the command may make and a library may not."""

import ctypes
import faulthandler
import io
import os
import platform
import signal
import sys
import threading

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def prepare() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if os.environ.get("LIMO_STOP_WITH_STDIN"):
        threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A folder's name must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    if not os.environ.get("LIMO_DEBUG"):
        _silence_native_libraries()
    # Idle OpenMP threads otherwise spin, and starve the threads that decode and encode.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # glibc hands each freed frame back to the kernel, then faults it in again for the next.
        mallopt = ctypes.CDLL(None).mallopt
        for setting in ((_M_TRIM_THRESHOLD, 2**28), (_M_MMAP_THRESHOLD, 2**25), (_M_ARENA_MAX, 1)):
            mallopt(*setting)


def share_cores() -> None:
    """Before torch loads: leave half the cores to the threads that read and write files."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // 2, 1)))


def _silence_native_libraries() -> None:
    """libpng and its kin print their own version of an error, ahead of our one line."""
    own = os.dup(2)
    sys.stderr = os.fdopen(own, "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    faulthandler.enable(own)


def _stop_when_stdin_closes() -> None:
    """The add-on cancels this way, on every system, and a Blender that dies does the same."""
    while os.read(0, 1024):
        pass
    signal.raise_signal(signal.SIGTERM)
