"""Puts a real server under load. docs/benchmarks/operating.md has the figures.

python benchmarks/load.py crowd progress short_progress sessions million fit
python benchmarks/load.py soak --minutes 30
"""

import argparse
import asyncio
import gc
import itertools
import os
import sqlite3
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import asktell
from asktell.transport.grpc_link import grpc
from asktell_proto import codec, pb
from asktell_proto.v1.service_pb2_grpc import AskTellServiceStub
from cpu import cpu_seconds_of
from harness import ServerProcess
from session_kinds import BATCH, BOX, fill_session, rastrigin


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def server_seconds(server):
    return cpu_seconds_of([psutil.Process(server.process.pid)])


def percentiles(seconds):
    median, tail, worst = 1e3 * np.percentile(seconds, [50, 99, 100])
    return f"median {median:.1f} ms, p99 {tail:.1f} ms, worst {worst:.0f} ms of {len(seconds):,}"


@contextmanager
def timed(what):
    start = time.perf_counter()
    yield
    print(f"  {what}: {time.perf_counter() - start:.2f} s")


def crowd(server, client, _):
    """1,000 evaluators, each with its own connection, whose evaluations take about 4 s."""
    count, budget = 1000, 8000
    session = client.session("crowd", BOX, solver="cmaes", budget=budget, seed=1)
    metadata = [("authorization", f"Bearer {server.endpoint['token']}")]
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    rng, waits = np.random.default_rng(1), []

    async def evaluator(name):
        async with grpc.aio.insecure_channel(server.address, options) as channel:
            stream = AskTellServiceStub(channel).Exchange(metadata=metadata)
            ask = pb.AskRequest(session=session.id, evaluator=name, lease=codec.to_duration(60))
            tell = None
            for number in itertools.count():
                ask.request_id, start = str(number), time.perf_counter()
                await stream.write(pb.ExchangeRequest(tell=tell, ask=ask))
                answer, told, tell = (await stream.read()).ask, tell, None
                if answer.state == pb.ASK_STATE_FINISHED:
                    return
                if answer.ids:
                    waits.extend([time.perf_counter() - start] if told else [])
                    await asyncio.sleep(4 * rng.lognormal(0, 0.3))
                    values = [rastrigin(codec.floats(answer.x))]
                    tell = pb.TellRequest(
                        session=session.id, evaluator=name, ids=answer.ids, values=values
                    )

    async def everyone():
        tasks = asyncio.gather(*(evaluator(f"node{number}") for number in range(count)))
        await asyncio.sleep(15)
        connections = len(psutil.Process(server.process.pid).net_connections())
        print(f"  {connections} sockets, server memory {megabytes(server):.0f} MB")
        await tasks

    before = server_seconds(server)
    asyncio.run(everyone())
    history = session.history()
    assert len(set(history.ids)) == len(history) == budget
    assert len(set(history.evaluators)) == count
    print(f"  a tell and the next ask: {percentiles(waits)}")
    print(f"  server CPU per evaluation: {(server_seconds(server) - before) / budget * 1e3:.2f} ms")


def progress(server, client, _):
    """1,000 evaluators, each with its own connection, report one of 50 steps a second."""
    _report_progress(server, client, steps=50)


def short_progress(server, client, _):
    """The same with 10 steps, so that almost every second report ends its evaluation."""
    _report_progress(server, client, steps=10)


def _report_progress(server, client, steps):
    """Most evaluations are stopped and tell nothing, so 20 more evaluators tell once a second.
    The first ten seconds, in which all connect, are not counted."""
    reporters, tellers, start = 1000, 20, time.monotonic()
    session = client.session("progress", BOX, solver="cmaes", steps=steps, seed=1)
    metadata = [("authorization", f"Bearer {server.endpoint['token']}")]
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    rng, waits = np.random.default_rng(1), {"progress": [], "tell": [], "ask": []}

    async def evaluate(send, reports):
        (id_,) = (asked := await send("ask", pb.AskRequest(lease=codec.to_duration(600)))).ids
        final = rastrigin(codec.floats(asked.x))
        for step in range(1, steps + 1) if reports else ():
            await asyncio.sleep(1)
            report = pb.Progress(id=id_, step=step, measurements=[final + 10 / step])
            if (await send("progress", pb.ReportProgressRequest(progress=[report]))).stop_ids:
                return
        await asyncio.sleep(0 if reports else 1)
        await send("tell", pb.TellRequest(ids=[id_], values=[final + 10 / steps]))

    async def evaluator(number):
        await asyncio.sleep(rng.uniform(0, 8))
        async with grpc.aio.insecure_channel(server.address, options) as channel:
            stream = AskTellServiceStub(channel).Exchange(metadata=metadata)

            async def send(part, message):
                message.session, message.evaluator = session.id, f"node{number}"
                sent = time.monotonic()
                await stream.write(pb.ExchangeRequest(**{part: message}))
                answer = getattr(await stream.read(), part)
                waits[part].extend([time.monotonic() - sent] if sent > start + 10 else [])
                return answer

            while True:
                await evaluate(send, reports=number < reporters)

    async def everyone():
        tasks = [asyncio.create_task(evaluator(number)) for number in range(reporters + tellers)]
        await asyncio.sleep(start + 10 - time.monotonic())
        before = server_seconds(server)
        ended, _ = await asyncio.wait(tasks, timeout=35, return_when=asyncio.FIRST_COMPLETED)
        for task in ended:
            task.result()  # which raises what ended it
        return server_seconds(server) - before

    gc.disable()  # this process's own pauses would pass for the server's
    used, status = asyncio.run(everyone()), session.status()
    gc.enable()
    for part, seconds in waits.items():
        print(f"  {part}: {percentiles(seconds)}")
    print(f"  {status.stopped:,} of {status.evaluations:,} stopped; {megabytes(server):.0f} MB")
    print(f"  server CPU per report, with all else: {used / len(waits['progress']) * 1e3:.2f} ms")


def sessions(server, client, _):
    """10,000 sessions in one store, of six kinds, each with one generation told."""
    count = 10_000
    with timed("create, ask and tell in each"):
        for number in range(count):
            fill_session(client, f"s{number}", number)
            if number + 1 in (count // 10, count):
                print(f"  server memory after {number + 1:,}: {megabytes(server):.0f} MB")
    server.kill()
    with timed("after kill -9, start and answer an ask"):
        server.start()
        assert client.session("s5000").ask(1)
    with timed("list them all"):
        assert sum(status.evaluations for status in client.sessions()) == count * BATCH
    print(f"  store: {server.store.stat().st_size / 1e6:.0f} MB")


def million(server, client, _):
    """One session of a million evaluations in 10 dimensions, told 100 at a time."""
    count, options = 1_000_000, {"population": 100}
    session = client.session("million", BOX, solver="cmaes", options=options, seed=1, lease=None)
    with timed("ask and tell them"):
        batch = session.ask(100)
        for _ in range(count // 100):
            batch = session.exchange(batch.ids, rastrigin(batch.x), 100)
    print(f"  memory {megabytes(server):.0f} MB, store {server.store.stat().st_size / 1e6:.0f} MB")
    server.kill()
    with timed("after kill -9, start and answer an ask"):
        server.start()
        with timed("of which reopening the session"):
            assert client.session("million").ask(1)
    print(f"  server CPU for that: {server_seconds(server):.2f} s")
    with timed("read the whole history"):
        history = session.history()
    assert len(history) == count
    with timed("correct one value"):
        session.correct(history.ids[0], 0.0)
    with timed("change its space"), ThreadPoolExecutor() as thread:
        other, waits = client.session("other", BOX, solver="random"), []
        change = thread.submit(session.update, space=[(-4, 5), *BOX[1:]])
        while not change.done():
            start = time.perf_counter()
            other.ask(1)
            waits.append(time.perf_counter() - start)
        change.result()
    print(f"  another session's asks meanwhile: {percentiles(waits)}")
    server.terminate()
    with closing(sqlite3.connect(server.store)) as store, store:
        store.execute("DELETE FROM snapshots")
    server.start()
    with timed("reopen from the journal alone"):
        assert session.status().evaluations == count
    print(f"  server CPU for that: {server_seconds(server):.2f} s")


def fit(server, client, _):
    """Tells in one session, without and with EGO fitting 1,000 points in 20 dimensions."""
    small = client.session("small", BOX, solver="cmaes", seed=1)
    large = client.session("large", BOX * 2, solver="ego", budget=2000, seed=1)
    x = np.random.default_rng(1).uniform(-5, 5, (1000, 20))
    large.add(x, rastrigin(x))

    def tells():
        for _ in range(1000):
            batch = small.ask(1)
            time.sleep(0.01)
            start = time.perf_counter()
            small.tell(batch.ids, rastrigin(batch.x))
            yield time.perf_counter() - start

    def keep_fitting():
        while not enough.is_set():
            batch = large.ask(4)
            large.tell(batch.ids, rastrigin(batch.x))

    print(f"  alone:      {percentiles(list(tells()))}")
    enough, fitter = threading.Event(), threading.Thread(target=keep_fitting)
    fitter.start()
    print(f"  during fit: {percentiles(list(tells()))}")
    enough.set()
    fitter.join()
    print(f"  EGO proposed {large.status().evaluations} points meanwhile")


def _train(session):
    batch = session.ask(2)
    for id_, final in zip(batch.ids, rastrigin(batch.x), strict=True):
        if all(session.progress(id_, step, final + 10 / step) for step in range(1, 11)):
            session.tell(id_, final + 1)


def soak(server, client, minutes):
    """Three endless sessions, with leases that expire, short ones of every kind, reconnections and
    readers."""
    session = client.session("endless", BOX, solver="cmaes", seed=1)
    front = client.session("front", BOX, solver="cmaes", objectives=2, seed=1)
    training = client.session("training", BOX, solver="cmaes", steps=10, seed=1)
    start, memory = time.monotonic(), []
    for second in range(60 * minutes):
        for _ in range(20):
            batch = session.ask(10)
            session.tell(batch.ids, rastrigin(batch.x))
        batch = front.ask(10)
        front.tell(batch.ids, np.column_stack([rastrigin(batch.x), rastrigin(batch.x - 1)]))
        _train(training)
        with asktell.connect(server.address) as visitor:
            fill_session(visitor, f"brief{second}", second // 2, ephemeral=second % 2 > 0)
            if second % 14:
                visitor.session(f"brief{second}").delete()
        with server.stub() as stub:
            stub.Ask(pb.AskRequest(session="endless", lease=codec.to_duration(0.1)))
        status = session.status()
        if second % 60 == 59:
            client.sessions()
            memory.append((megabytes(server), psutil.Process().memory_info().rss / 1e6))
            print(
                f"  minute {len(memory)}: {status.evaluations:,} evaluations, "
                "server {:.1f} MB, client {:.1f} MB".format(*memory[-1]),
                flush=True,
            )
        time.sleep(max(0.0, start + second + 1 - time.monotonic()))
    late = np.array(memory[len(memory) // 2 :])
    slopes = 60 * np.polyfit(np.arange(len(late)), late, 1)[0]
    print("  growth in the second half: server {:+.1f}, client {:+.1f} MB/h".format(*slopes))


def main():
    scenarios = {
        run.__name__: run for run in (crowd, progress, short_progress, sessions, million, fit, soak)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=scenarios)
    parser.add_argument("--minutes", type=int, default=30, help="of the soak")
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        print(f"{name}: {scenarios[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ASKTELL_HOME"] = folder
            with (
                ServerProcess(Path(folder, "store.db")) as server,
                asktell.connect(server.address) as client,
            ):
                scenarios[name](server, client, arguments.minutes)


if __name__ == "__main__":
    main()
