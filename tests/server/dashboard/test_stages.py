"""Stopped, coarse and related results, and changes of the spec, in the page and in a figure."""

import io
import math
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import asktell
from asktell import Float, Outcome
from asktell_proto import pb
from browser import copied, expect_drawn, open_report, visit


def lines(session):
    """The labelled lines of each of its figure's panels."""
    figure = session.plot()
    figure.savefig(io.BytesIO())
    return [{line.get_label(): line for line in axes.lines} for axes in figure.axes]


def test_curves_are_drawn_and_a_stopped_one_is_not_the_best(page, site, client, name):
    session = client.session(name, [(0, 1)], steps=200, solver="random", budget=10)
    whole, stopped, running = session.ask(3).ids
    for step in range(1, 101):
        session.progress(whole, step, 9 - step / 100)
    session.progress(running, 1, 6.0)
    session.tell([whole, stopped], [5.0, Outcome(1.0, stopped_at=20)])
    overview = session.overview()
    first, second, third = overview.learning.curves
    assert (first.kind, first.steps[-2:], first.values[-2:]) == (
        pb.RESULT_KIND_BEST,
        [100, 200],
        [8, 5],
    )
    assert len(first.steps) <= 61 and third.running
    assert (second.kind, second.steps) == (pb.RESULT_KIND_STOPPED, [20])
    assert overview.improvements.values == [5] and not overview.failure_groups
    assert overview.headline.progress == "1.1 of 10" and math.isclose(overview.headline.done, 0.11)
    progress, curves, _ = lines(session)
    assert progress["stopped early"].get_ydata() == [1] and "failed" not in progress
    assert (curves["best"].get_ydata()[-1], curves["running"].get_ydata()[-1]) == (5, 6)

    visit(page, site, name)
    expect_drawn(page, "#curves", "good")
    page.locator("#curves").press("Home")
    page.locator("#curves").press("ArrowRight")
    expect(page.locator("#curves .tip")).to_contain_text("Result 2: 1 after step 20")
    expect(page.locator("#results tbody .kind")).to_have_text(["best", "stopped early"])


def test_coarse_and_related_results_are_neither_best_nor_failures(page, client, name, tmp_path):
    space = {"x": Float(0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 20])}
    session = client.session(name, space, solver="random", noisy=False)
    session.add([[0.1, 1], [0.2, 1]], [-9.0, math.nan], related="last year")
    session.add([[0.3, 0], [0.4, 1]], [-5.0, 2.0])
    assert session.overview().improvements.values == [2]
    progress, coarse, fine, *_ = lines(session)
    assert progress["of a related run"].get_ydata() == [-9] and "failed" not in progress
    assert coarse["coarser fidelity"].get_xdata() == [3] == fine["result"].get_xdata() - 1
    assert np.isnan(fine["coarser fidelity"].get_xdata()).all()

    open_report(page, session, tmp_path)
    titles = ["coarse: 1 result, each costs 0.05", "fine: 1 result, each costs 1"]
    expect(page.locator("#levels h3")).to_have_text(titles)
    expect_drawn(page, "#levels > :last-child", "good")
    kinds = ["best", "coarse", "of a related run", "of a related run"]
    expect(page.locator("#results tbody .kind")).to_have_text(kinds)
    expect(page.locator("#failure-card")).to_be_hidden()
    assert copied(page) == {"x": 0.4, "mesh": "fine"}


def test_an_open_page_follows_a_change_and_marks_its_moment(page, site, client, name):
    session = client.session(name, {"x": Float(0, 1)}, solver="random")
    session.add([[0.25], [0.75]], [2.0, 1.0])
    session.ask(1)
    visit(page, site, name)
    page.get_by_label("Filter by x").fill(">0.5")
    session.update(space={"wall": Float(1, 3), "x": Float(0, 0.5)}, fill={"wall": 2.0})
    session.add([{"wall": 1.5, "x": 0.5}], [3.0])
    expect(page.locator("#changes li")).to_contain_text("After result 2")
    expect(page.locator("#changes li")).to_contain_text("wall")
    expect(page.locator("#results tbody .kind")).to_have_text(["best", "done", "does not count"])
    assert copied(page) == {"wall": 2.0, "x": 0.25}
    assert not any("started again" in hint for hint in session.overview().hints)
    assert lines(session)[0]["change"].get_xdata() == [2.5, 2.5]


def test_the_stopped_results_of_a_related_run_are_not_counted_as_this_ones(client, name):
    session = client.session(name, [(0, 1)], steps=10, solver="random")
    session.add([[0.1], [0.2]], [Outcome(1.0, stopped_at=2)] * 2, related="last year")
    session.tell(session.ask(1).ids, [Outcome(1.0, stopped_at=5)])
    detail = "counted as whole ones; 1 ran in all, 1 stopped early, 2 more of related runs"
    assert session.overview().answers[1].detail == detail


def test_a_narrow_log_range_and_changes_at_one_moment_overprint_no_label(client, name):
    space = {name: Float(1e-5, 1, log=True) for name in "abcd"}
    session = client.session(name, space, solver="random")
    session.add([[1e-3] * 4, [2e-3] * 4], [1.0, 2.0])
    for low in (1e-4, 5e-4):
        session.update(space={name: Float(low, 5e-3, log=True) for name in space})
    figure = session.plot()
    figure.draw_without_rendering()
    progress, first, *_ = figure.axes
    ticks = first.get_xticklabels(which="both")
    assert len(ticks) >= 2 and progress.texts
    for one, other in [*combinations(ticks, 2), *combinations(progress.texts, 2)]:
        assert not one.get_window_extent().overlaps(other.get_window_extent())


def test_the_plot_of_a_result_marks_changes_too(site, client, name):
    session = client.session(name, [(0, 1)], solver="random", budget=4)
    session.tell(session.ask(2).ids, [1.0, 2.0])
    session.update(space=[(0, 2)])
    where = {"name": name, "server": site.address, "same_objective": True}
    result = asktell.minimize(sum, [(0, 2)], solver="random", budget=4, **where)
    assert lines(result)[0]["change"].get_xdata() == [2.5, 2.5]


def test_a_fidelity_is_not_listed_as_unimportant(page, client, name, tmp_path):
    space = {"a": (0, 1), "b": (0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 9])}
    session = client.session(name, space, solver="random")
    x = np.random.default_rng(0).random((20, 2))
    session.add(np.c_[x, np.ones(20)], x @ [2, 1])
    assert [tick.get_text() for tick in session.plot().axes[1].get_yticklabels()] == ["a", "b"]
    open_report(page, session, tmp_path)
    expect(page.locator("#best .share")).to_have_text(["80%", "20%"])


def trained(client, name, curves, **spec):
    """Those with fewer than six steps were stopped."""
    session = client.session(name, [(0, 1)], steps=6, solver="random", **spec)
    results = [
        Outcome(curve[-1], stopped_at=len(curve) % 6, curve=dict(enumerate(curve, 1)))
        for curve in curves
    ]
    session.add(np.linspace(0, 1, len(curves))[:, None], results)
    return session


@pytest.mark.parametrize("vast", [1e4, 1e60])
def test_trainings_that_diverge_stretch_no_axis(client, name, vast):
    sound = [[offset + 1 / step for step in range(1, 7)] for offset in (0.1, 0.3, 0.2, 0.5)]
    overview = trained(client, name, sound + [[1.1, 0.6, vast / 10, vast]] * 8).overview()
    assert max(axis.high for axis in [*overview.value_axes, overview.learning.axis]) == 1.5


@pytest.mark.parametrize("sign", [1, -1])
def test_a_curve_is_seen_to_leave_its_axis(page, client, name, tmp_path, sign):
    curves = sign * np.array([[6, 5, 4, 3, 2, 1], [6, 4, 1e20, 1e30, 1e40, 1e50]])
    session = trained(client, name, curves.tolist(), maximize=sign < 0)
    _, drawn, _ = lines(session)
    marks = drawn["beyond the scale"]
    assert marks.get_marker() == ("^" if sign > 0 else "v")
    assert np.isfinite(drawn["ran to the end"].get_ydata()).sum() == 6
    assert np.isfinite(np.diff(drawn["ran to the end"].get_ydata())).sum() == 2

    open_report(page, session, tmp_path)
    expect(page.locator("#curve-legend")).to_contain_text("beyond the scale")
    expect_drawn(page, "#curves", "accent")
    pieces = page.evaluate("piecesWithin([0, 0, 1, 1, 0, 1].map((edge, i) => ({ i, edge })))")
    assert [[point["i"] for point in piece] for piece in pieces] == [[0, 1, 2], [3, 4, 5]]


def crashing(x):
    for step in range(1, 7):
        if x[0] > 0.5 and step == 3:
            raise MemoryError("too wide")
        yield x[0] + 1 / step


def test_the_plot_of_a_result_has_the_curves_of_failures():
    result = asktell.minimize(crashing, [(0, 1)], steps=6, solver="random", budget=4, seed=1)
    assert list(lines(result)[1]["failed"].get_xdata()) == [1, 2]


def test_a_stopped_result_does_not_pass_for_one_that_did_not_fail(page, client, name, tmp_path):
    session = trained(client, name, [[6, 5, 4, 3, 2, 1], [9, 8]])
    session.add([[0.9]], [asktell.Infeasible("too wide")])
    *_, failures, _ = lines(session)
    assert failures["gave a value"].get_xdata().tolist() == [0]
    assert failures["stopped early, and might have failed later"].get_xdata().tolist() == [1]
    open_report(page, session, tmp_path)
    expect(page.locator("#failure-legend")).to_contain_text(
        "stopped early, and might have failed later"
    )


def test_a_coarse_result_that_breaks_a_limit_is_marked(page, client, name, tmp_path):
    space = {"x": Float(0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 20])}
    session = client.session(name, space, solver="random", constraints={"apex": (None, 25)})
    results = [{"value": value, "apex": apex} for value, apex in ((3, 20), (2, 24), (1, 29))]
    session.add([[0.1, 1], [0.2, 0], [0.3, 0]], results)
    progress, *_ = lines(session)
    assert progress["coarser fidelity"].get_ydata().tolist() == [2]
    assert progress["coarser and infeasible"].get_ydata().tolist() == [1]
    open_report(page, session, tmp_path)
    expect(page.locator("#legend")).to_contain_text("coarser and infeasible")
    expect(page.locator("#results tbody .kind")).to_have_text(
        ["best", "coarse, infeasible", "coarse"]
    )
