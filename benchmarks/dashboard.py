"""How fast a long session opens in Chromium, and what an open page costs evaluators.

uv run benchmarks/dashboard.py             # --rounds 0 times only the opening and the table
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import asktell

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import DashboardServer, launched_browser
from cpu import cpu_seconds_of

DIMENSION = 10
DRAWN = "document.querySelector('#progress canvas') !== null"
SETTLED = "() => document.querySelector('#results').ariaBusy === 'false'"


def evaluate(session, batch_size, evaluations=float("inf"), seconds=float("inf")):
    """Returns how many were told. The objective costs nothing, which is the worst case."""
    start, told, batch = time.perf_counter(), 0, session.ask(batch_size)
    while told < evaluations - batch_size and time.perf_counter() - start < seconds:
        told += len(batch)
        batch = session.exchange(batch.ids, (batch.x**2).sum(axis=1), batch_size)
    session.tell(batch.ids, (batch.x**2).sum(axis=1))
    return told + len(batch)


def visit(page, server, name):
    page.goto(f"{server.link}&session={name}")
    page.wait_for_function(f"() => {DRAWN}")


def cpu_of_parts(server):
    """The seconds of the server's loop, of its workers and of the browser."""
    loop = psutil.Process(server.process.pid)
    (driver,) = (child for child in psutil.Process().children() if "run-driver" in child.cmdline())
    return np.array(
        [*map(cpu_seconds_of, ([loop], loop.children(), driver.children(recursive=True)))]
    )


def cost_to_open(page, server, name):
    """From following the link to the first frame with the chart in it."""
    page.goto("about:blank")
    time.sleep(1)
    before, start = cpu_of_parts(server), time.perf_counter()
    visit(page, server, name)
    wall, (loop, _, browser) = time.perf_counter() - start, cpu_of_parts(server) - before
    return wall, loop, browser


def time_opening(page, server, client, repeats):
    visit(page, server, "short")  # the browser's own start
    costs = {"just after kill -9 and a restart": []}
    for _ in range(repeats):
        page.goto("about:blank")
        server.restart()
        costs["just after kill -9 and a restart"].append(cost_to_open(page, server, "long"))
    for name, label in (("long", "again"), ("short", "a session of 100 evaluations")):
        client.session(name).overview(wait_for_models=True)
        costs[label] = [cost_to_open(page, server, name) for _ in range(repeats)]
    for label, trials in costs.items():
        wall, loop, browser = np.median(trials, axis=0)
        print(f"open {label:<35}{wall:.2f} s; CPU: server {loop:.2f} s, browser {browser:.2f} s")


def time_table(page, server, repeats):
    """From a click on a column, or a filter being typed, to its rows. Each reads the history."""
    visit(page, server, "long")
    page.locator("#results").scroll_into_view_if_needed()
    actions = {
        "sort": lambda _: page.get_by_role("button", name="x3", exact=True).click(),
        "filter": lambda round_: page.get_by_label("Filter by x5").fill(f"<{round_}"),
    }
    for label, act in actions.items():
        trials = []
        for round_ in range(repeats):
            page.wait_for_function(SETTLED)
            before, start = cpu_of_parts(server), time.perf_counter()
            act(round_)
            page.wait_for_function(SETTLED)
            trials.append([time.perf_counter() - start, *(cpu_of_parts(server) - before)])
        wall, loop, _, browser = np.median(trials, axis=0)
        print(f"{label:<40}{wall:.2f} s; CPU: server {loop:.2f} s, browser {browser:.2f} s")


def time_slowdown(page, server, session, rounds, seconds):
    """The evaluator and the server take turns, so their CPU times add up to the evaluator's wait
    on a quiet machine."""
    ratios = []
    for round_ in range(rounds):
        costs = {}
        for is_open in (True, False) if round_ % 2 else (False, True):
            visit(page, server, "long") if is_open else page.goto("about:blank")
            before = time.process_time() + cpu_of_parts(server)[0]
            told = evaluate(session, 10, seconds=seconds)
            cpu = time.process_time() + cpu_of_parts(server)[0] - before
            costs[is_open] = np.array([seconds, cpu]) / told
        ratios.append(costs[True] / costs[False])
    for clock, column in zip(("wall", "CPU"), np.transpose(ratios), strict=True):
        spread = f"{column.min():.3f} to {column.max():.3f}"
        print(f"{clock} time per evaluation, open over closed: {np.median(column):.3f} ({spread})")


def time_cpu(page, server, session, seconds):
    """With one tell a second the page redraws at every refresh, and nearly all work is for it."""
    visit(page, server, "long")
    before, start = cpu_of_parts(server), time.perf_counter()
    while (wall := time.perf_counter() - start) < seconds:
        evaluate(session, 10, evaluations=10)
        time.sleep(1)
    loop, models, browser = (cpu_of_parts(server) - before) / wall
    print(f"share of a core: server {loop:.1%}, models {models:.1%}, browser {browser:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=10.0, help="of each half of a round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ASKTELL_HOME"] = folder
        with (
            DashboardServer(Path(folder, "store.db")) as server,
            asktell.connect(server.address) as client,
            launched_browser() as browser,
        ):
            space = [(-5, 5)] * DIMENSION
            evaluate(client.session("short", space, solver="random", seed=1), 10, 100)
            session = client.session("long", space, solver="random", seed=1)
            evaluate(session, 500, options.evaluations)
            print(f"{session.status().evaluations:,} evaluations of {DIMENSION} parameters")
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            time_opening(page, server, client, repeats=3)
            time_table(page, server, repeats=3)
            if options.rounds:
                time_cpu(page, server, session, 3 * options.seconds)
                time_slowdown(page, server, session, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
