"""The cost of an ask and a tell over HTTP, beside a bare aiohttp echo and a bare fsync.

uv run benchmarks/http_door.py
"""

import http.client
import json
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from timing import child, report, served, side_by_side

# isort: split
from service import DIMENSION, fsync_step


def exchange_step(address, token, session):
    """Tell one value of the sphere and ask for the next point, on a connection that stays open."""
    connection = http.client.HTTPConnection(address)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = {"ask": {"session": session}}

    def step():
        body = json.dumps(request).encode()
        connection.request("POST", "/asktell.v1.AskTellService/Exchange", body, headers)
        asked = json.load(connection.getresponse())["ask"]
        value = sum(x * x for x in asked["x"])
        request["tell"] = {"session": session, "ids": asked["ids"], "values": [value]}
        return 1

    return step


def serve_echo():
    import uvloop
    from aiohttp import web

    async def echo(request):
        await request.json()
        return web.json_response({"ask": {"ids": ["1"], "x": [1 / 3] * DIMENSION}})

    app = web.Application()
    app.router.add_post("/asktell.v1.AskTellService/Exchange", echo)
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, access_log=None, print=None, loop=uvloop.new_event_loop())


def main():
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir="."))
        client, _ = stack.enter_context(served(folder, "--http", 0))
        echo = stack.enter_context(child(__file__, "echo")).stdout.readline().decode().strip()
        steps = {
            "bare echo": exchange_step(echo, "x" * 43, "echo"),
            "bare fsync": fsync_step(stack.enter_context(Path(folder, "log").open("wb", 0))),
        }
        for kind in ("ephemeral", "durable"):
            space = [(-5, 5)] * DIMENSION
            client.session(kind, space, solver="cmaes", ephemeral=kind == "ephemeral", seed=1)
            place = client.connection.endpoint
            steps[kind] = exchange_step(place.http["address"], place.token, kind)
        costs = side_by_side(steps, rounds=5)
    print("Per evaluation, client and server together:")
    for name, cost in costs.items():
        print(f"  {name:<24}{cost}")
    echo, fsync = costs["bare echo"].wall, costs["bare fsync"].wall
    ratio = costs["ephemeral"].cpu / costs["bare echo"].cpu
    report("ephemeral round trip over the echo, in CPU time", ratio, "<= 2")
    report("ephemeral round trip over the echo", costs["ephemeral"].wall / echo, "<= 2")
    ratio = costs["durable"].wall / (2 * echo + fsync)
    report("durable round trip over two echoes and an fsync", ratio, "<= 1")


if __name__ == "__main__":
    serve_echo() if sys.argv[1:] == ["echo"] else main()
