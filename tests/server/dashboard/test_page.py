"""The page in a real browser."""

import json
import math
import re
import signal

import pytest
from playwright.sync_api import expect

import asktell
from asktell import Choice, Float, Int, Outcome
from asktell_proto import pb
from browser import PIXELS, DashboardServer, call, copied, expect_drawn, open_report, visit

MARKUP = "</script><img src=x onerror=alert(1)>$report"


def mixed_session(client, name):
    space = {"rate": Float(1e-5, 1, log=True), "depth": Int(1, 9), MARKUP: Choice([MARKUP, 2])}
    session = client.session(name, space, solver="random", budget=100, seed=1)
    batch = session.ask(40)
    session.tell(batch.ids, [asktell.Infeasible(MARKUP), *batch.x[1:, 0]])
    return session


def test_from_the_link_to_a_live_session_by_keyboard(page, site, client):
    session = mixed_session(client, "followed live")
    page.goto(site.link)
    expect(page.locator("#sessions")).to_contain_text("40 of 100")
    assert page.url == site.url and not page.context.cookies()
    page.get_by_label("Filter by name").fill("followed")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for chart, color in (("#progress", "accent"), ("#timeline", "bad"), ("#parallel", "good")):
        expect_drawn(page, chart, color)
    expect_drawn(page, "#slices .chart", "good")

    page.get_by_label("Evaluations", exact=True).focus()
    page.keyboard.press("ArrowLeft")
    session.tell(session.ask(1).ids, [-7.5])
    expect(page.locator("#answers")).to_contain_text("-7.5")
    expect(page.get_by_label("Time", exact=True)).to_be_checked()
    expect(page.get_by_label("Time", exact=True)).to_be_focused()
    page.locator("#progress").focus()
    expect(page.locator("#progress")).to_be_in_viewport()
    page.keyboard.press("End")
    expect(page.locator("#progress .tip")).to_contain_text("Result 41: -7.5")

    page.get_by_role("button", name="Copy JSON").press("Enter")
    expect(page.locator("#copy-best")).to_have_text("Copied")
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == session.best.params
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").press("Enter")
    assert len(download.value.path().read_text().splitlines()) == 42

    page.reload()
    expect(page.get_by_label("Time", exact=True)).to_be_checked()
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(tab.locator("#answers")).to_contain_text("-7.5")
    session.delete()
    expect(tab.locator("#problem")).to_contain_text("no session")


def test_a_report_is_alone_keeps_text_as_text_and_fits_any_window(page, client, tmp_path):
    mixed_session(client, MARKUP).report(tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    for part in ("h1", "#best", "#causes", "#slices", "#results"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#best tbody tr").first).to_contain_text("rate")
    expect_drawn(page, "#progress", "accent")
    assert page.locator("img").count() == 0 and requests == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_role("button", name="Light theme").click()
    expect_drawn(page, "#progress", "accent")


def test_a_design_is_picked_by_mouse_touch_and_keyboard(page, site, client, name):
    goals = {"mass": "min", MARKUP: "max", "cost": "min"}
    session = client.session(name, {"width": Int(0, 9)}, objectives=goals, solver="random")
    session.add([[1], [2], [3]], [[1, 1, 7], [2, 4, 7], [4, 5, 7]])
    visit(page, site, name)
    expect(page.locator("#best-title")).to_have_text("A balanced design of the front")
    expect(page.locator("#slice-card")).to_be_hidden()
    for chart, color in (("#front-lines", "good"), ("#progress", "accent"), ("#front", "good")):
        expect_drawn(page, chart, color)
    area = page.locator("#front .u-over")
    area.click(position={"x": area.bounding_box()["width"] * 0.975, "y": 8})
    expect(page.locator("#best tr").last.locator("td").first).to_have_text("3")
    assert copied(page) == {"width": 3}
    area.tap(position={"x": 15, "y": area.bounding_box()["height"] - 8})
    expect(page.locator("#front .tip")).to_contain_text("mass = 1")
    assert copied(page) == {"width": 1}
    session.add([[4]], [[0.5, 0, 7]])
    expect(page.locator("#answers")).to_contain_text("4 designs")
    page.locator("#front").press("ArrowLeft")
    assert copied(page) == {"width": 4}
    page.locator("#across").select_option("1")
    expect(page.locator("#up-title")).to_contain_text("mass (minimize)")
    page.get_by_role("button", name="Back to balanced").click()
    assert copied(page) == session.best.params
    page.reload()
    expect(page.locator("#up-title")).to_contain_text("mass (minimize)")


def test_a_front_without_a_feasible_result_shows_the_nearest_miss(page, site, client, name):
    limit = {"f1": (None, 1)}
    session = client.session(name, [(0, 1)], objectives=2, constraints=limit, solver="random")
    visit(page, site, name)
    expect(page.locator("#front")).to_have_attribute("data-empty", "No results yet.")
    session.add([[0.25], [0.5]], [{"f1": 3, "f2": 0}, {"f1": 2, "f2": 1}])
    expect(page.locator("#answers")).to_contain_text("the nearest one misses f1 by 1")
    expect(page.locator("#measured .missed")).to_have_text("missed by 1")
    expect(page.locator("#best-title")).to_have_text("Nearest miss")
    expect(page.locator("#measured b")).to_have_text(["2", "1"])
    expect_drawn(page, "#front", "warn")
    assert copied(page) == [0.5]


def test_a_report_draws_a_fit_and_says_why_it_has_no_errors(page, client, name, tmp_path):
    data = pb.Residuals(count=4, observed=[1, 2, 3, 4], abscissa=[0, 1] * 2, series="aabb")
    session = client.session(name, [(0, 1)], residuals=data, solver="random")
    session.tell(session.ask(1).ids, [[0.5, -0.5, 0, 1]])
    open_report(page, session, tmp_path)
    for chart in ("#fit", "#residuals"):
        expect_drawn(page, chart, "warn")
    page.locator("#fit").press("End")
    expect(page.locator("#fit .tip")).to_contain_text("observed 4, simulated 5")
    expect(page.locator("#findings")).to_contain_text(session.uncertainty.notes[0])
    expect(page.locator("#link")).to_contain_text(f"{session.status().created.year}")


def test_a_report_is_drawn_to_its_end_and_invents_no_range(page, client, name, tmp_path):
    space = {"free": Float(guess=2), "positive": Float(guess=2, low=0), "boxed": Float(0, 1)}
    session = client.session(name, space, solver="random")
    session.tell(session.ask(3).ids, [1.0, 2.0, 3.0])
    session.report(tmp_path / "report.html")
    page.set_viewport_size({"width": 1000, "height": 200})
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_function(f"() => ({PIXELS})(['#parallel', 'good'])")
    expect(page.locator("#best td.note")).to_have_text(["no bounds", "at least 0", "0 1"])
    assert page.evaluate("linearScale(-4.5, 4.5).ticks(3).length") >= 3


def test_noise_that_was_found_shows_the_recommended_parameters(page, site, client, name):
    session = client.session(name, {"level": Int(1, 4)}, solver="random")
    levels = [1, 2, 3, 4] * 15
    values = [level + math.sin(place) / 4 for place, level in enumerate(levels)]
    session.add([[level] for level in [*levels, 3]], [*values, 0.7])
    visit(page, site, name)
    expect(page.locator("#best-title")).to_have_text("Recommended design")
    expect(page.locator("#best td").first).to_have_text("1")
    assert (copied(page), copied(page, "#copy-observed")) == ({"level": 1}, {"level": 3})


def test_under_noise_the_table_and_the_lines_single_out_the_recommended(page, site, client, name):
    session = client.session(name, {"a": Int(1, 2), "b": Int(1, 2)}, solver="random", noisy=True)
    points = [[1, 1], [1, 2], [2, 1], [2, 2]] * 12
    values = [sum(point) + math.sin(place) / 4 for place, point in enumerate(points)]
    session.add([*points, [2, 1]], [*values, 1.7])
    number = list(session.history().ids).index(session.recommendation.evaluation.id) + 1
    assert session.overview(wait_for_models=True).recommended_number == number != 49
    visit(page, site, name)
    row = page.locator("#results tr.recommended td")
    expect(row.nth(1)).to_have_text(str(number))
    expect(row.nth(2)).to_have_text("recommended")
    expect(page.locator("#results tr.best .kind")).to_have_text("best observed")
    expect(page.locator("#parallel-legend")).to_have_text(f"recommended: result {number}")
    expect_drawn(page, "#parallel", "good")


def test_an_open_problem_stays_open_when_another_overtakes_it(page, site, client, name):
    session = client.session(name, [(0, 1)], solver="random")
    session.tell(session.ask(1).ids, [asktell.Infeasible("too hot")])
    visit(page, site, name)
    page.locator("#causes summary").click()
    session.tell(session.ask(2).ids, [asktell.Infeasible(f"no mesh at {x}") for x in (1.5, 2.5)])
    expect(page.locator("#causes summary").first).to_contain_text("2 × no mesh at")
    expect(page.locator("#causes [open]")).to_contain_text("too hot")


def test_the_list_sorts_by_number_and_keeps_its_filter(page, site, client):
    for name in ("try-10", "try-2"):
        client.session(name, [(0, 1)], solver="random")
    page.goto(site.link)
    page.get_by_label("Filter by name").fill("try- ")
    page.reload()
    expect(page.locator("#sessions a")).to_have_text(["try-2", "try-10"])
    assert page.evaluate("shortened('👩‍🔬'.repeat(9), 3)") == "👩‍🔬…👩‍🔬"


def test_back_and_reload_return_to_the_place_in_the_list(page, site, client):
    for number in range(40):
        client.session(f"far-{number}", [(0, 1)], solver="random")
    page.goto(site.link)
    page.get_by_role("link", name="far-39").click()
    expect(page.locator("#goal")).to_have_text("Minimize the value.")
    for leave in (page.go_back, page.reload):
        leave()
        expect(page.get_by_role("link", name="far-39")).to_be_in_viewport()
        expect(page.get_by_role("link", name="far-0")).not_to_be_in_viewport()


def test_a_wide_chart_scrolls_by_keyboard_and_a_tip_names_a_choice(page, site, client, name):
    space = {"colour": Choice(["red", "green"]), **{f"p{i}": Float(0, 1) for i in range(20)}}
    session = client.session(name, space, solver="random")
    session.add([[1, *[0.5] * 20]], [1.0])
    visit(page, site, name)
    expect_drawn(page, "#parallel", "good")
    page.locator("#parallel").press("Shift+ArrowRight")
    page.wait_for_function("() => document.querySelector('#parallel').parentNode.scrollLeft > 0")
    page.locator("#parallel").press("End")
    expect(page.locator("#parallel .tip")).to_contain_text("colour = green")


def test_axes_say_when_they_show_a_distance(page, site, client, name):
    session = client.session(name, [(0, 1)] * 2, solver="random", maximize=True)
    session.tell(session.ask(12).ids, [5 - 10.0**-power for power in range(12)])
    visit(page, site, name)
    for title in ("#progress-axis", "#slice-title"):
        expect(page.locator(title)).to_contain_text("distance from the best")


def test_failures_alone_have_causes_and_places(page, site, client, name):
    session = client.session(name, {"x": Float(0, 3), "y": Float(0, 3)}, solver="random")
    reasons = [asktell.Infeasible(text) for text in ("no mesh", "no mesh", "too hot")]
    session.add([[2.5, 1], [2.75, 2], [0.5, 0.25]], reasons)
    visit(page, site, name)
    expect(page.locator("#causes summary")).to_have_text(["2 × no mesh", "1 × too hot"])
    for color in ("bad", "violet"):
        expect_drawn(page, "#failure-map", color)
    page.locator("#failure-map").press("End")
    expect(page.locator("#failure-map .tip")).to_contain_text(re.compile("too hot.*x = 0.5", re.S))
    page.locator("#causes summary").first.click()
    page.get_by_role("button", name="Show these results").click()
    expect(page.locator("#results tbody .note")).to_have_text(["no mesh"] * 2)


def test_effects_and_the_region_of_failures_are_drawn(page, client, name, tmp_path):
    session = client.session(name, {"a": Float(0, 1), "b": Float(0, 1)}, solver="random", seed=1)
    batch = session.ask(60)
    session.tell(batch.ids, [asktell.Infeasible("hot") if b > 0.8 else 4 * a for a, b in batch.x])
    open_report(page, session, tmp_path)
    expect(page.locator("#effects h3")).to_have_text(["a", "b"])
    expect_drawn(page, "#effects .chart", "accent")
    page.locator("#effects .chart").first.press("End")
    tip = page.locator("#effects .tip").first.inner_text()
    a, mean, low, high = map(float, re.findall(r"\d[\d.]*", tip))
    assert low <= mean <= high and mean == pytest.approx(4 * a, abs=0.1)
    expect(page.locator("#causes .region")).to_contain_text("b at 0.8")
    expect(page.locator("#failure-across-title")).to_have_text("b →")
    *_, effect_of_a, _, failures, _ = session.plot().axes
    x, y = effect_of_a.lines[0].get_data()
    assert y == pytest.approx(4 * x, abs=0.1) and failures.get_xlabel() == "b"


def test_odd_sessions_draw_on_every_scale(page, site, client):
    cases = {
        "huge": ([(-1e300, 1e300)] * 2, [1e308, -1e308, 0.0], {}),
        "tiny": ([(1, 1 + 1e-15)] * 2, [1e-310, 1e-200, 0.0], {"target": -1}),
        "flat": ([(0, 1)], [7.0] * 3, {}),
        "close": ([(0, 1), (2, 2)], [1 + 4e-16, 1.0, 1 + 2e-16], {"maximize": True}),
        "mostly infeasible": ([(0, 1)], [Outcome(-5, [1]), Outcome(2, [0])], {"constraints": 1}),
        "all failed": ([(0, 1)], [math.nan] * 3, {}),
        "empty": ([(0, 1)], [], {}),
    }
    for name, (space, values, spec) in cases.items():
        session = client.session(name, space, solver="random", seed=1, **spec)
        if values:
            session.tell(session.ask(len(values)).ids, values)
        visit(page, site, name)
        for choice in page.locator("#scale input, #against input").all():
            choice.dispatch_event("click")
            expect_drawn(page, "#progress", "good")
        assert page.locator("#problem").is_hidden()
        assert page.locator("#progress[data-empty]").count() == (session.best is None)


def test_without_the_token_the_page_says_what_to_do(page, site):
    page.goto(site.url)
    expect(page.locator("#problem")).to_contain_text("Open the link that the server printed")


def test_another_site_cannot_read_even_an_open_server_and_the_page_outlasts_it(page, tmp_path):
    with DashboardServer(tmp_path / "store.db", "--no-auth") as site:
        other = page.context.new_page()
        elsewhere = site.url.replace("127.0.0.1", "localhost")  # another origin, with no policy
        other.route(elsewhere, lambda route: route.fulfill(body="", content_type="text/html"))
        other.goto(elsewhere)
        read = "url => fetch(url).then((response) => response.status, () => 'refused')"
        assert other.evaluate(read, f"{elsewhere}metrics") == 200
        assert other.evaluate(read, f"{site.url}metrics") == "refused"
        create = json.dumps(
            {"name": "s", "spec": {"space": {"parameters": [{"real": {"high": 1}}]}}}
        )
        post = "([url, how]) => fetch(url, { method: 'POST', ...how }).then(() => 1, () => 0)"
        for how in ({"mode": "no-cors"}, {"headers": {"Content-Type": "application/json"}}):
            url = f"{site.url}asktell.v1.AskTellService/CreateSession"
            other.evaluate(post, [url, how | {"body": create}])

        page.goto(site.link)
        expect(page.locator("#count")).to_have_text("0 sessions")
        assert call(site, "CreateSession", create.encode()).json["created"]
        site.process.send_signal(signal.SIGSTOP)
        expect(page.locator("#problem")).to_contain_text("slow to answer")
        site.kill()
        expect(page.locator("#problem")).to_contain_text("does not answer")
        site.start()
        expect(page.locator("#problem")).to_be_hidden()
