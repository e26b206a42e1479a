"""What `show` and `ls` say."""

import importlib
import json

import pytest

import asktell
from desk import desk as desk


def rows(printed):
    return {line[:13].strip(): line[13:] for line in printed.out.splitlines()}


def test_show_gives_each_limit_its_margin_and_calls_no_objective_a_miss(desk):
    limits = {"stress": (None, 250), "pitch": (40, 60)}
    session = desk.client.session(desk.name, [(0, 1)], constraints=limits)
    session.add([[0.1]], [{"value": 22.8, "stress": 260, "pitch": 43}])
    shown = rows(desk(f"show {desk.name}"))
    assert shown["best"] == "nothing is feasible; this is the nearest miss"
    assert shown["stress"] == "260.0 (at most 250: missed by 10)"
    assert shown["pitch"] == "43.0 (from 40 to 60: 3 to spare)"


def test_show_says_why_there_is_no_best(desk):
    desk.client.session(desk.name, [(0, 1)]).add([[0.1]], [1.0], related="other")
    shown = rows(desk(f"show {desk.name}"))
    assert shown["evaluations"] == "0, 1 from related runs" and "none yet" in shown["best"]


def test_ls_sorts_by_number(desk):
    names = [f"{desk.name}-{number}" for number in (2, 10)]
    for name in names:
        desk.client.session(name, [(0, 1)])
    assert [word for word in desk("ls").out.split() if word in names] == names


def test_under_noise_the_recommendation_comes_before_the_luckiest_result(desk):
    session = desk.client.session(desk.name, [(0, 1)], solver="random", noisy=True)
    session.add([[0.2], [0.8]] * 6, [1.0, 2.0, 1.2, 2.1, 0.9, 1.8] * 2)
    labels = list(rows(desk(f"show {desk.name}")))
    assert labels.index("recommended") < labels.index("best")


def test_a_finished_run_is_not_said_to_be_searching(desk):
    session = desk.client.session(desk.name, [(0, 1)], budget=2)
    session.tell(session.ask(1).ids, [1.0])
    assert "doing" in rows(desk(f"show {desk.name}"))
    assert "phase" in [fact.label for fact in session.overview().solver]
    session.tell(session.ask(1).ids, [2.0])
    assert "doing" not in rows(desk(f"show {desk.name}"))
    assert "phase" not in [fact.label for fact in session.overview().solver]


def test_show_gives_advice_but_waits_for_no_model(desk):
    space = {"a": (0, 1), "b": (0, 1), "flag": asktell.Int(0, 1)}
    session = desk.client.session(desk.name, space, solver="random", seed=1)
    x = [*session.ask(30).x.tolist(), [1, 0.5, 0]]
    session.add(x, [(b - 0.5) ** 2 - a for a, b, _ in x])
    for _ in range(2):
        assert "lies on the upper bound of a. " in rows(desk(f"show {desk.name}"))["advice"]
    (in_json,) = json.loads(desk(f"show {desk.name} --json").out)["advice"]
    assert "lies on the upper bound of a. " in in_json
    (hint,) = [it for it in session.overview(wait_for_models=True).hints if "upper end of a" in it]
    assert rows(desk(f"show {desk.name}"))["advice"].strip() == hint


def test_a_best_point_inside_the_ranges_needs_no_advice(desk):
    space = {"rate": asktell.Float(1e-6, 1, log=True), "k": asktell.Float(0, 1e9, guess=5)}
    session = desk.client.session(desk.name, space, solver="random")
    session.add([[1e-4 * n, 5] for n in range(1, 13)], range(12))
    assert "advice" not in rows(desk(f"show {desk.name}"))


@pytest.mark.parametrize(
    ("long", "advice"),
    [(1e9, "lies on the lower bound of n"), (0, "improves at the lower end of n")],
)
def test_a_run_ends_with_advice_and_a_long_one_waits_for_the_model(desk, monkeypatch, long, advice):
    monkeypatch.setattr(importlib.import_module("asktell.cli.run"), "_LONG_SECONDS", long)
    top = 'budget = 30\n[program]\ncommand = ["echo", "{n}"]\n'
    desk.problem(top + "[parameters]\nn = { low = 1, high = 30, type = 'int' }\n")
    assert advice in rows(desk("run p.toml"))["advice"]
