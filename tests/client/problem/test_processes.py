"""No program outlives its evaluation, and a run outlives its processes."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from harness import ASKTELL, cli, eventually, has_ended, running

X = "[parameters]\nx = { low = -1, high = 1 }\n"
PROGRAM = '[program]\ncommand = "sh sim.sh {x} {here}"\n'
# One child stays in the group, one leads a group of its own, and one becomes a daemon.
HANG = """
sleep 200 & a=$!
b=$(perl -MPOSIX -e 'exit if fork; setsid; print $$; close STDOUT; exec "sleep", 200')
perl -e 'setpgrp; sleep 200' & echo $$ $a $b $! > "$2/pids.new"; mv "$2/pids.new" "$2/pids"
wait
"""


def pids():
    eventually(Path("pids").exists)
    return [int(pid) for pid in Path("pids").read_text().split()]


def test_a_hung_program_is_ended_with_its_children_and_the_run_goes_on(desk):
    desk.write("sim.sh", f"if [ $1 = 0.5 ]; then trap '' TERM; echo stuck >&2; {HANG}\nfi; echo $1")
    desk.problem(f"budget = 4\nstart = {{ x = 0.5 }}\n{X}{PROGRAM}timeout = 2")
    desk("run p.toml")
    (message,) = desk.history().messages.values()
    assert "timed out after 2 s" in message
    assert "stuck" in message
    eventually(lambda: all(map(has_ended, pids())))
    desk("run p.toml --budget 6")
    assert (desk.status().evaluations, desk.status().failed) == (6, 1)
    assert desk.history().x[:, 0].tolist().count(0.5) == 1


def test_time_for_which_a_program_is_suspended_does_not_count(desk):
    desk.write("sim.sh", 'echo $$ > "$2/new"; mv "$2/new" "$2/pids"; kill -STOP $$; echo $1')
    desk.problem(f"budget = 1\n{X}{PROGRAM}timeout = 1")
    with running([*ASKTELL, "run", "p.toml"], stdout=subprocess.DEVNULL) as process:
        program = psutil.Process(*pids())
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.2)
        process.send_signal(signal.SIGCONT)
        time.sleep(1.2)
        program.resume()
        assert process.wait(60) == 0
    assert (desk.status().evaluations, desk.status().failed) == (1, 0)


def test_what_a_program_leaves_running_is_ended(desk):
    desk.write("sim.sh", HANG.replace("wait", "echo 1"))
    desk.problem(f"budget = 1\n{X}{PROGRAM}")
    desk("run p.toml")
    eventually(lambda: all(map(has_ended, pids())))


def test_reaching_the_target_ends_the_other_programs(desk):
    wait = 'until [ -e "$2/pids" ]; do sleep 0.05; done'
    desk.write("sim.sh", f"if [ $1 = 0.5 ]; then {wait}; echo 0; else {HANG}\nfi")
    desk.problem(f"target = 0\nstart = {{ x = 0.5 }}\n{X}{PROGRAM}")
    desk("run p.toml --workers 2")
    assert (desk.status().evaluations, desk.status().failed) == (1, 0)
    eventually(lambda: all(map(has_ended, pids())))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_program_ends_with_its_evaluator_and_its_point_is_not_lost(desk, number):
    desk.write("sim.sh", HANG)
    desk.problem(f"budget = 1\n{X}{PROGRAM}")
    with running([*ASKTELL, "run", "p.toml"], stdout=subprocess.DEVNULL) as process:
        family = pids()
        process.send_signal(number)
        assert process.wait(60) in (-number, 128 + number)
    eventually(lambda: all(map(has_ended, family)))
    assert desk.status().evaluations == 0
    if number != signal.SIGKILL:
        (trouble,) = desk.session.overview().troubles
        assert ("Ctrl-C" if number == signal.SIGINT else "SIGTERM") in trouble.message
    (asked,) = desk.session.pending().ids
    desk.write("sim.sh", "echo $1")
    desk("run p.toml")
    assert desk.history().ids.tolist() == [asked]


def test_after_ctrl_c_nothing_is_said_to_be_running_or_awaited(desk, monkeypatch):
    monkeypatch.delenv("ASKTELL_SERVER")
    desk.write("sim.sh", 'if [ ! -e "$2/go" ]; then touch "$2/at$1"; sleep 200; fi; echo $1')
    desk.problem(f"budget = 3\n{X}{PROGRAM}")
    command = [*ASKTELL, "run", "p.toml", "--workers", "3"]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        eventually(lambda: len(list(Path().glob("at*"))) == 3)
        process.send_signal(signal.SIGINT)
        parting = process.communicate(timeout=60)[0]
    for shown in (parting, desk("show p.toml").out):
        assert "idle" in shown and "3 to be handed out again" in shown
        assert "running" not in shown.replace("of running time", "") and "pending" not in shown
    Path("go").touch()
    resumed = desk("run p.toml")
    assert "3 of 3" in resumed.out and "asktell ask" not in resumed.out + resumed.err


def test_the_starter_runs_as_it_is_and_needs_no_server(tmp_path):
    cli("init", cwd=tmp_path)
    cli("run", "problem.toml", "--workers", 2, "--budget", 3, cwd=tmp_path)
    lines = cli("export", "problem.toml", "--json", cwd=tmp_path).stdout.splitlines()
    assert len(lines) == 3
    for row in map(json.loads, lines):
        assert row["value"] == pytest.approx((row["x"] - 1) ** 2 + (row["y"] + 2) ** 2, rel=1e-5)
    assert not list(tmp_path.rglob("*.connection.json"))


def test_work_joins_a_run_that_listens_and_both_end(desk, monkeypatch):
    monkeypatch.delenv("ASKTELL_SERVER")
    both = 'until [ "$(ls "$2"/at-* | wc -l)" -ge 2 ]; do sleep 0.05; done'
    desk.write("sim.sh", f'touch "$2/at-$PPID"; {both}; echo $1')
    desk.problem(f"budget = 6\n{X}{PROGRAM}")
    with running([*ASKTELL, "work", "p.toml"], stdout=subprocess.DEVNULL) as worker:
        done = desk("run p.toml --listen 127.0.0.1:0 --connection-file link.json")
        assert worker.wait(60) == 0
    assert "--server link.json" in done.err
    assert "6 of 6" in done.out
    assert len(list(Path().glob("at-*"))) == 2


@pytest.mark.parametrize("command", ["run", "work"])
@pytest.mark.parametrize("presses", [1, 2])
def test_on_a_terminal_only_the_second_ctrl_c_ends_a_program(desk, command, presses):
    wait = 'until [ -e "$2/go" ]; do sleep 0.05; done'
    desk.write("sim.sh", f'echo $$ > "$2/new"; mv "$2/new" "$2/pids"; {wait}; echo $1')
    desk.problem(f"budget = 3\n{X}{PROGRAM}")
    ours, theirs = pty.openpty()
    how = {"stdin": theirs, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with running([*ASKTELL, command, "p.toml"], start_new_session=True, **how) as process:
        (program,) = pids()
        os.killpg(process.pid, signal.SIGINT)
        assert any("Ctrl-C" in str(line) for line in process.stderr)
        if presses == 1:
            Path("go").touch()
        else:
            os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours), os.close(theirs)
    assert has_ended(program)
    assert (desk.status().evaluations, desk.status().failed) == (2 - presses, 0)
