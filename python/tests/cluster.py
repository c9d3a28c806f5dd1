"""A real Dask scheduler and worker processes, all on the loopback interface."""

import json
import sys
from contextlib import ExitStack, contextmanager

import distributed
from support import process, wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, workers):
    """Gives a client, and the processes by name. They run in `folder`."""
    dask, file = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    with ExitStack() as stack:
        log = stack.enter_context(open(folder / "log", "w"))

        def start(*words):
            return stack.enter_context(process(*dask, *words, *LOOPBACK, cwd=folder, stdout=log, stderr=log))

        processes = {"scheduler": start("scheduler", "--port", 0, "--scheduler-file", file)}
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", folder]
        processes |= {f"w{i}": start("worker", address, "--name", f"w{i}", *options) for i in range(workers)}
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(workers, timeout=300)
        yield client, processes
