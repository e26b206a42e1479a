"""Kills a server and its evaluators and cuts their connections, and then audits the history.

Run as a module, this is one of the evaluators.
"""

import json
import logging
import math
import os
import random
import socket
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np

import asktell
from asktell_proto.endpoint import split_address
from faults import steered
from harness import ASKTELL, ServerProcess, eventually, running, sphere

RAISE = 25
"""The budget grows by this much after each kill, so that it often binds."""

ROLES = {"plain": {}, "front": {"objectives": 2}, "fit": {"residuals": 2}}
KINDS = [*ROLES, "steered"]


class Cable:
    """Relays TCP on loopback, until it is cut."""

    def __init__(self, address):
        self._target = split_address(address)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._open = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            self._open.append(near)
            threading.Thread(target=self._relay, args=(far, near), daemon=True).start()
            self._relay(near, far)

    @staticmethod
    def _relay(source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                time.sleep(0.001)  # so that a cut or a kill finds answers under way
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self):
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        with self._listener, suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)


def storm(folder, kills, seed, kind="plain"):
    """Returns what happened, in numbers."""
    is_plain = kind in ROLES
    rng, tally, log = random.Random(seed), Counter(), folder / "acknowledged"
    log.touch()
    with ExitStack() as stack:
        server = stack.enter_context(ServerProcess(folder / "store.db"))
        client = stack.enter_context(asktell.connect(server.address))
        create_it = partial(create, **ROLES[kind]) if is_plain else steered.create
        session = create_it(client, RAISE, seed)
        stack.callback((cable := Cable(server.address)).close)
        (folder / "cable.json").write_text(json.dumps(server.endpoint | {"address": cable.address}))

        def start_evaluator():
            module = __name__ if is_plain else steered.__name__
            command = [sys.executable, "-m", module, folder / "cable.json", 0.02]
            return stack.enter_context(running(command, cwd=Path(__file__).parents[1]))

        def raise_the_budget():
            status = session.status()
            assert not is_plain or status.evaluations + status.pending <= status.budget
            size = log.stat().st_size
            session.update(budget=math.ceil(status.spent) + status.pending + RAISE)
            eventually(lambda: log.stat().st_size > size)

        evaluators = [start_evaluator() for _ in range(3)]
        for kill in range(kills):
            raise_the_budget()
            time.sleep(rng.uniform(0, 0.03))
            if kill % 2:
                cable.cut()
                tally["cuts"] += 1
                raise_the_budget()
            if kill % 4 == 0:
                evaluators.pop(rng.randrange(3)).kill()
                evaluators.append(start_evaluator())
                tally["evaluators killed"] += 1
            if not is_plain:
                steered.change(session, rng)
            time.sleep(rng.uniform(0, 0.08))
            server.kill()
            tally["servers killed"] += 1
            if kill % 10 == 1:
                command = [*ASKTELL, "serve", "--store", server.store, "--listen", server.address]
                with server.log.open("ab") as errors, running(command, stderr=errors):
                    time.sleep(rng.uniform(0.2, 1))
                tally["more killed while starting"] += 1
            server.start()
        raise_the_budget()
        (folder / "over").touch()
        assert [evaluator.wait(120) for evaluator in evaluators] == [0] * 3
        return tally | (audit if is_plain else steered.audit)(session, log)


def create(client, budget, seed, **roles):
    box = [(-5, 5)] * 10
    return client.session("storm", box, solver="cmaes", budget=budget, seed=seed, **roles)


def audit(session, log):
    """Compare a finished session with the log of what its evaluators had acknowledged."""
    status, history = session.status(), session.history()
    values = np.column_stack([history.residuals, history.values])[:, 0]  # the first number told
    stored = dict(zip(history.ids.tolist(), values.tolist(), strict=True))
    assert len(stored) == len(history) == status.evaluations == status.budget
    assert not status.pending and not status.notes
    assert all(0 <= value - sphere(x) < 1e-5 for x, value in zip(history.x, values, strict=True))
    answers = [json.loads(line) for line in log.read_text().splitlines()]
    acknowledged = [pair for answer in answers for pair in answer["results"]]
    assert all(stored[id_] == value for id_, value in acknowledged)
    assert sum(answer["accepted"] for answer in answers) <= len(stored)
    return Counter(
        evaluations=len(stored),
        acknowledged=len(acknowledged),
        repeats=sum(answer["repeated"] for answer in answers),
    )


def _evaluate(connection_file, longest):
    folder = connection_file.parent
    logging.disable(logging.WARNING)
    log = os.open(folder / "acknowledged", os.O_WRONLY | os.O_APPEND)
    session = asktell.connect(connection_file, timeout=300).session("storm", lease=5)
    send = session.channel.send

    def send_and_log(request, patience):
        answer, tell = (response := send(request, patience)).tell, request.tell
        told = (tell.residuals or tell.values)[:: session.roles.vector or 1]
        pairs = zip(tell.ids, told, strict=True)
        if results := [p for p in pairs if p[0] not in answer.conflicting_ids and p[1] == p[1]]:
            entry = {"accepted": answer.accepted, "repeated": len(answer.repeated_ids)}
            entry |= {"results": results, "evaluator": os.getpid()}
            os.write(log, f"{json.dumps(entry)}\n".encode())
        return response

    def objective(x):
        time.sleep(random.uniform(0, longest))
        value = sphere(x) + 1e-6 * random.random()  # so that two evaluations can be told apart
        return [value, sphere(x - 1)] if session.roles.vector else value

    session.channel.send, over = send_and_log, False
    while not over:
        over = (folder / "over").exists()
        session.work(objective)
        time.sleep(0.05)


if __name__ == "__main__":
    _evaluate(Path(sys.argv[1]), float(sys.argv[2]))
