"""The order in which a program's processes are told to end."""

from dataclasses import dataclass

from asktell.problem.program import cleanup


def test_parents_are_signalled_first_although_pids_have_wrapped(monkeypatch):
    signalled = []

    @dataclass(frozen=True)
    class Process:
        pid: int
        parent: int

        def ppid(self):
            return self.parent

        def terminate(self):
            signalled.append(self.pid)

        def kill(self):
            pass

    family = {Process(32_000, 1), Process(32_700, 32_000), Process(301, 32_700), Process(300, 1)}
    monkeypatch.setattr(cleanup, "_family", lambda *_: family)
    monkeypatch.setattr(cleanup, "_is_alive", lambda _: False)
    monkeypatch.setattr(cleanup.os, "killpg", lambda *_: None)
    cleanup.end_programs([32_000])
    assert signalled == [32_000, 300, 32_700, 301]
