"""The numbers that every view shows."""

import json
import math
import re
import string

import numpy as np
import pytest

import asktell
from asktell import Float, Outcome
from asktell_proto import pb
from asktell_proto.shortening import shortened
from asktell_server.analysis import words
from harness import eventually

BOX = [(-1, 1)] * 2


def run(session, f, count=None):
    while batch := session.ask(count):
        session.tell(batch.ids, [f(x) for x in batch.x])
    return session


def told(client, name, values, **spec):
    session = client.session(name, BOX, solver="random", seed=1, **spec)
    session.tell(session.ask(len(values)).ids, values)
    return session


def answers(overview):
    return {fact.label: fact for fact in overview.answers}


def test_a_short_history_is_shown_whole(client, name):
    overview = told(client, name, [3.0, math.nan, 5.0, 4.0, 6.0], maximize=True).overview()
    assert overview.improvements.numbers == [1, 3, 5]
    np.testing.assert_equal(overview.sample.values[:], [3, math.nan, 5, 4, 6])
    assert answers(overview)["Highest value"].value == "6"
    assert json.loads(overview.best_json) == client.session(name).best.x.tolist()
    assert not overview.hints


def test_evaluations_that_outlast_the_server_give_no_pace(server):
    with asktell.connect(server.address) as client:
        session = client.session("by hand", BOX, solver="random", budget=9, lease=None)
        ids = session.ask(2).ids
        server.restart()
        session.tell(ids[:1], [1.0])
        line = session.overview().headline
    assert (line.state, line.rate, line.time_left) == ("running", "", "")


@pytest.mark.parametrize(
    ("values", "kinds", "high"),
    [
        ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 1e308], ["linear", "log", "gap"], 7),
        ([-1.0, 999.0, 2.0, 999.0, 3.0, 999.0], ["linear", "gap"], 3),
        ([1e3, 1.0, 1e-9, 0.0], ["log", "linear", "gap"], 1e3),
        ([-3.0, 2.0], ["linear", "gap"], 2),
        ([0.0, 0.0], ["linear"], 1),
    ],
)
def test_value_axes_suit_the_values(client, name, values, kinds, high):
    axes = told(client, name, values).overview().value_axes
    assert [axis.kind for axis in axes] == kinds
    assert axes[0].high == high
    assert all(axis.low < axis.high for axis in axes)


def test_a_steep_descent_stays_on_the_axes_but_a_penalty_does_not(client, name):
    values = [10.0**-power - 5 for power in range(12)] + [999.0] * 4
    gap, linear = told(client, name, values).overview().value_axes
    assert (gap.kind, linear.kind) == ("gap", "linear") and -4.99 <= linear.high <= -4


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_limits_that_are_met_do_not_change_the_value_axis(client, name, count):
    limits = {f"limit{place}": (0.5, 5) for place in range(count)}
    results = [{"value": value} | dict.fromkeys(limits, 1.0) for value in (-1, 999, 2, 999, 3, 999)]
    assert told(client, name, results, constraints=limits).overview().value_axes[0].high == 3


def test_failures_are_grouped_by_their_cause(client, name):
    def program(ending, run, output="mesh ok, solving"):
        return f"{ending}, in /scratch/my runs/{run}\nstdout.txt: {'.' * 2000}\n{output}"

    def raised(error):
        return f'Traceback (most recent call last):\n  File "/f.py", line 3\n{error}\n'

    crash = "the program ended with signal 11 (Segmentation fault)"
    groups = [
        [program(crash, "a1"), program(crash, "b2", "assembling")],
        [program("timed out after 5 s", run) for run in ("c3", "d4")],
        [f"the program ended with exit code 3, in /scratch/{run}" for run in ("e5", "f6")],
        ["the program ended with exit code 4, in /scratch/g7"],
        [raised(f"ValueError: {x} is too thin") for x in (0.25, -1e-9)],
        [raised("OSError: full")],
        [raised(f"KeyError: runs/{run}/out.txt\nSee job_{run} {run}") for run in ("h8", "i9")],
    ]
    messages = [message for group in groups for message in group]
    found = told(client, name, [*map(asktell.Infeasible, messages)]).overview().failure_groups
    assert [group.count for group in sorted(found, key=lambda it: it.key)] == [*map(len, groups)]
    assert found[0].gist == crash


def test_no_failure_of_a_long_history_goes_uncounted(server):
    names = [a + b for a in string.ascii_lowercase for b in "abcde"]
    messages = [f"no {name}" for name in names] + ["no aa"] * 3000
    with asktell.connect(server.address) as client:
        session = client.session("long", [(0, 1)] * 60, solver="random")
        session.tell(session.ask(len(messages)).ids, [*map(asktell.Infeasible, messages)])
        server.restart()
        counts = {group.gist: group.count for group in session.overview().failure_groups}
    assert (counts["no aa"], counts["other causes"], sum(counts.values())) == (3001, 30, 3130)


def test_the_counts_agree_after_a_retry(client, name):
    session = told(client, name, [math.nan, math.nan, 3.0], budget=3)
    session.retry(session.history().ids[:2])
    session.tell(session.ask(2).ids, [2.0, 1.0])
    found = answers(session.overview())
    assert found["Lowest value"].detail == "found in result 5 of 5"
    counts = found["Evaluations"]
    assert (counts.value, counts.detail) == ("3 of 3", "2 more retried or retracted")


def test_the_goal_names_linear_constraints_too(client, name):
    space = {"a": Float(0, 1), "b": Float(0, 1)}
    linear = [asktell.Linear({"a": 1, "b": -2}, high=0.5)]
    session = client.session(name, space, linear=linear, solver="random")
    assert session.overview().goal == "Minimize the value, with a - 2 b at most 0.5."


def test_an_evaluator_shows_its_workers_and_its_silence(site, client, name):
    session = client.session(name, BOX, solver="random", lease=None)
    session.ask(3)
    at_work = answers(session.overview())["Being evaluated"]
    assert (at_work.value, at_work.detail) == ("3 candidates", "by 1 evaluator")
    eventually(lambda: session.overview().lanes[0].summary.startswith("not heard of for "))


def test_a_name_may_hold_joined_emoji_and_is_shortened_between_them(client):
    scientist, flag = "👩🏽‍🔬", "🇳🇱"
    assert client.session(scientist, BOX, solver="random").overview().headline.name == scientist
    assert shortened(scientist * 9, 14) == f"{scientist}…{scientist}"
    assert shortened(flag * 9, 7) == f"{flag}…{flag}"


def test_a_retracted_result_is_not_recommended(client, name):
    session = told(client, name, np.random.default_rng(0).normal(size=40), noisy=True)
    before = session.overview(wait_for_models=True).recommended_json
    session.retract(session.recommendation.evaluation.id)
    assert before and session.overview().recommended_json != before


def test_a_best_value_keeps_the_digits_that_tell_it_within_its_range(client, name):
    session = client.session(name, [(1550.001, 1550.002)], solver="random")
    session.add([[1550.0015]], [1.0])
    assert session.overview().parameters[0].best_text == "1550.0015"


@pytest.mark.parametrize(
    ("values", "spec", "hint"),
    [
        ([1.0] + [asktell.Infeasible("a\nOSError: full")] * 11, {}, "11 of 12.*: OSError: full"),
        ([*range(30, 0, -1)] + [math.nan] * 20, {}, "The last 20 evaluations all failed"),
        ([*range(80)], {}, "Nothing has improved in the last 79 evaluations"),
        ([Outcome(1.0, [2.0])] * 10, {"constraints": 1}, "No result meets the constraints"),
    ],
)
def test_hints(client, name, values, spec, hint):
    (found,) = told(client, name, values, **spec).overview().hints
    assert re.search(hint, found)


def test_evaluators_are_working_idle_or_silent(site, client, name):
    session = client.session(name, BOX, solver="random", budget=100)
    assert session.overview().headline.state == "idle"
    with site.stub() as stub:
        stub.Ask(pb.AskRequest(session=name, evaluator="slow"))
        ids = stub.Ask(pb.AskRequest(session=name, evaluator="quick")).ids
        stub.Tell(pb.TellRequest(session=name, evaluator="quick", ids=ids, values=[1]))
        stub.Ask(pb.AskRequest(session=name, evaluator="dead", lease={"nanos": 10**7}))
    eventually(lambda: session.overview().troubles)
    overview = session.overview()
    states = {lane.evaluator: lane.state for lane in overview.lanes}
    assert states == {"slow": "working", "quick": "idle", "dead": "silent"}
    assert [(t.kind, t.evaluator) for t in overview.troubles] == [("expired", "dead")]
    assert overview.headline.done == 0.01 and overview.headline.time_left


def test_a_long_history_is_thinned_the_same_way_after_a_crash(server):
    with asktell.connect(server.address) as client:
        session = client.session("long", [(0, 1)] * 10, solver="random", budget=30_000, seed=1)
        while batch := session.ask(1000):
            session.tell(batch.ids, batch.x.sum(axis=1))
        before = session.overview()
        server.restart()
        after, values = session.overview(), session.history().values
    assert (after.sample, after.lanes) == (before.sample, before.lanes)
    assert 1000 < len(after.sample.numbers) < 2200
    assert after.sample.values == values[np.array(after.sample.numbers, int) - 1].tolist()
    assert after.improvements.values == np.unique(np.minimum.accumulate(values))[::-1].tolist()


def test_the_read_only_token_may_look(site, client, name, tmp_path):
    told(client, name, [1.0])
    with asktell.connect(site.address, token=site.token) as reader:
        assert reader.session(name).overview().results == 1
        reader.session(name).report(tmp_path / "report.html")
        with pytest.raises(asktell.NotAllowed):
            reader.session(name).stop()


def test_words():
    durations = [words.duration(seconds) for seconds in (0.3, 59.7, 3725, 90_000)]
    assert durations == ["0.3 s", "1 min", "1 h 2 min", "1 d 1 h"]
    assert [words.rate(rate) for rate in (1234.5, 0.05, 1e-6)] == ["1,234/s", "3/min", "0.086/d"]
