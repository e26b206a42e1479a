"""Ends a program with all that it has started, even if its evaluator was killed outright.

Each program leads a POSIX session of its own. A process that leaves it with `setsid` is still known
by a variable in its environment. The watchdog is a process that hears of programs through a pipe,
and ends what is left of them when the pipe closes.
"""

import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil

_GRACE_SECONDS = 2.0  # for mpirun, srun or docker to pass SIGTERM on


def end_programs(
    leaders: Collection[int],
    variable: str = "",
    value: str | None = None,
    grace: float = _GRACE_SECONDS,
) -> None:
    """Also ends the processes that have the variable: with that value, if one is given."""
    if not (family := _family(leaders, variable, value)):
        return
    # Parents first, as a script whose child ends would go on, and might exit before its own signal.
    for process in _parents_first(family, leaders):
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + grace
    while any(map(_is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in family | _family(leaders, variable, value):
        with suppress(psutil.Error):
            process.kill()
    for leader in leaders:  # catches what was forked a moment ago
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _family(leaders: Collection[int], variable: str, value: str | None) -> set[psutil.Process]:
    def is_marked(pid: int) -> bool:
        found = psutil.Process(pid).environ().get(variable)
        return found is not None and value in (None, found)

    family = set()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            belongs = os.getsid(pid) in leaders or (variable and is_marked(pid))
            if belongs and (member := psutil.Process(pid)) not in family:
                family |= {member, *member.children(recursive=True)}
    return family


def _parents_first(family: set[psutil.Process], leaders: Collection[int]) -> list[psutil.Process]:
    """Pids wrap, so their order does not say who started whom."""
    parents = {}
    for process in family:
        with suppress(psutil.Error):
            parents[process.pid] = process.ppid()

    def depth(pid: int) -> int:
        line = set()
        while pid in parents and pid not in line:
            line.add(pid)
            pid = parents[pid]
        return len(line)

    return sorted(family, key=lambda each: (each.pid not in leaders, depth(each.pid)))


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False


class Watchdog:
    """A process that ends an evaluator's programs when the evaluator ends, however it does."""

    def __init__(self) -> None:
        self.variable = f"ASKTELL_RUN_{secrets.token_hex(8).upper()}"
        """To set in each program's environment."""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.variable],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def watch(self, leader: int) -> None:
        self._send(leader)

    def forget(self, leader: int) -> None:
        self._send(-leader)

    def _send(self, number: int) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError, ValueError):  # it was ended from outside, or closed
            self._process.stdin.write(b"%d\n" % number)

    def close(self) -> None:
        self._process.communicate()


def _keep_watch(variable: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    leaders = set()
    for number in map(int, sys.stdin):
        if number > 0:
            leaders.add(number)
        else:
            leaders.discard(-number)
    end_programs(leaders, variable)


if __name__ == "__main__":
    _keep_watch(sys.argv[1])
