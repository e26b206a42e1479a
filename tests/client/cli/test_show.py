"""What `show` and `ls` say."""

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
