"""The private server that a client starts as its child.

Its settings come as one line of JSON on standard input, and it answers with one line: an endpoint
or an error. It stops when that pipe closes, as it does when the parent dies.
"""

import gc
import json
import logging
import os
import sys
from pathlib import Path

from asktell_server.parent_pipe import when_closed
from asktell_server.solving.blas import use_one_blas_thread


def main() -> None:
    use_one_blas_thread()
    gc.disable()  # until `serve`, as imports leave no garbage
    from asktell_server.app import Server, Settings, serve
    from asktell_server.errors import CannotStart, StoreInUse

    request = json.loads(sys.stdin.readline())
    paths = {"store", "certificate", "key", "connection_file"}
    request |= {name: Path(request[name]) for name in paths if request.get(name)}
    pipe = _take_standard_input()

    def follow_parent(server: Server) -> None:
        when_closed(lambda: os.read(pipe, 1), server.stop)
        print(json.dumps(vars(server.endpoint) | {"socket_port": server.socket_port}), flush=True)

    logging.basicConfig(format="asktell server: %(message)s")
    try:
        serve(Settings(**request, private=True), follow_parent)
    except CannotStart as error:
        print(json.dumps({"error": str(error), "in_use": isinstance(error, StoreInUse)}))


def _take_standard_input() -> int:
    """Move the pipe to another descriptor. On Windows, loading SciPy inspects standard input, and
    would hang for as long as a thread is reading that."""
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


if __name__ == "__main__":
    main()
