"""`python -m limo.serving`: one `limo` command line after another, paying for imports once.

Each line on stdin is a JSON list of arguments. The command prints what it always does, and then
comes the line `{"exit": STATUS}`. Closing stdin cancels what is running, and ends the process.
"""

import json
import queue
import signal
import sys
import threading
from contextlib import suppress

from limo import cli
from limo.cli import process


def serve() -> None:
    process.prepare()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        while request := requests.get():
            status = cli.run(json.loads(request))
            sys.stderr.flush()
            print("\n" + json.dumps({"exit": status}), flush=True)


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    # Unbuffered, as a thread that holds sys.stdin's lock would abort the interpreter's shutdown.
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        for line in stdin:
            requests.put(line)
    requests.put(b"")
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    serve()
