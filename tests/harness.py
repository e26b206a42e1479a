"""Real server and command-line processes for tests."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

from asktell.transport.grpc_link import grpc
from asktell_proto.endpoint import store_connection_file
from asktell_proto.v1.service_pb2_grpc import AskTellServiceStub

ASKTELL = [sys.executable, "-m", "asktell"]
DOCS = Path(__file__).parents[1] / "docs"


def sphere(x):
    return float(np.dot(x, x))


def cli(*arguments, check=True, **options):
    """Run an asktell command. It must never show a traceback of asktell's own."""
    command = [*ASKTELL, *map(str, arguments)]
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert "asktell/cli" not in done.stderr, done.stderr
    assert (done.returncode == 0) == check, done.stderr
    return done


def blocks(page, language):
    """The code in that language on a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def need(found, what):
    """Without a system program a test is skipped, except in CI."""
    if not found:
        missing = pytest.fail if "CI" in os.environ else pytest.skip
        missing(f"this needs {what}; see .ci/install-tools")
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not come true in time"
        time.sleep(0.02)
    return outcome


def has_ended(process):
    """For a `psutil.Process` or a pid, whether or not its parent has collected it."""
    try:
        process = psutil.Process(process) if isinstance(process, int) else process
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_address(host="127.0.0.1"):
    with socket.create_server((host, 0)) as probe:
        return f"{host}:{probe.getsockname()[1]}"


@contextmanager
def running(command, **options):
    """A process that does not outlive the block."""
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


class ServerProcess:
    """`asktell serve`. It comes back at the same address unless `start` is given another."""

    def __init__(self, store, *arguments, listen="127.0.0.1:0", **options):
        self.store = Path(store)
        self.connection_file = store_connection_file(self.store)
        self.log = self.store.with_suffix(".log")
        self.address = listen
        self._arguments = [*map(str, arguments)]
        self._options = options

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, listen=None):
        command = [*ASKTELL, "serve", "--store", self.store, "--listen", listen or self.address]
        with self.log.open("ab") as log:
            start = log.tell()
            self.process = subprocess.Popen(
                [*command, *self._arguments], stderr=log, **self._options
            )

        def has_started():
            assert self.process.poll() is None, self.log.read_text()
            return b"Connection file" in self.log.read_bytes()[start:]

        eventually(has_started)
        self.endpoint = json.loads(self.connection_file.read_text())
        self.address = self.endpoint["address"]
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def restart(self):
        self.kill()
        return self.start()

    @contextmanager
    def channel(self, options=()):
        with grpc.insecure_channel(
            self.address, [("grpc.enable_http_proxy", 0), *options]
        ) as open_:
            yield open_

    @contextmanager
    def stub(self, options=(), futures=False):
        """The bare generated stub, as another language has it, with the token added."""
        metadata = [("authorization", f"Bearer {self.endpoint['token']}")]
        with self.channel(options) as channel:
            stub = AskTellServiceStub(channel)
            for method, call in list(vars(stub).items()):
                call = getattr(call, "future", call) if futures else call
                setattr(stub, method, lambda r, call=call, **k: call(r, metadata=metadata, **k))
            yield stub
