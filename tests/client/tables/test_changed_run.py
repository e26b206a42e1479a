"""A sheet that was handed out before its run was changed, and is told afterwards."""

import math

import pytest

import asktell

BEFORE = """
[parameters]
x = { low = 0, high = 100 }
metal = { choices = ["tin", "steel"] }
"""
LIMIT = "[constraints]\nstress = { high = 5 }\n"


@pytest.fixture
def rows(desk):
    desk.problem(BEFORE)
    rows = [row | {"value": row["x"]} for row in desk("ask p.toml -n 6").rows]
    assert {row["metal"] for row in rows} == {"tin", "steel"}
    return rows


def change(desk, text):
    desk.problem(text)
    desk("update p.toml")


def test_its_points_may_lie_far_outside_the_new_space(desk, rows):
    change(desk, BEFORE.replace("100", "0.01").replace('"tin"', '"brass"'))
    desk.write_rows("monday.csv", rows)
    assert "6 told" in desk("tell p.toml monday.csv").err
    assert desk.history().params == [{"x": float(r["x"]), "metal": r["metal"]} for r in rows]
    assert "6 already known" in desk("tell p.toml monday.csv").err
    with pytest.raises(asktell.InvalidInput, match="tin, which is no longer a choice"):
        desk("queue p.toml x=0 metal=tin")


def test_it_may_lack_a_new_measurement_or_bring_it_later(desk, rows):
    change(desk, BEFORE + LIMIT)
    rows[0]["stress"] = 1
    desk.write_rows("monday.csv", rows)
    assert "6 told, 5 of them without a newer" in desk("tell p.toml monday.csv").err
    history = desk.history()
    assert not history.failed.any() and history.counts.sum() == 1
    assert desk.status().best.value == float(rows[0]["x"])
    assert "6 already known" in desk("tell p.toml monday.csv").err
    desk(f"correct p.toml {rows[1]['id']} {rows[1]['x']} stress=2")
    stresses = desk.history().measurements["stress"].tolist()
    assert sorted(each for each in stresses if not math.isnan(each)) == [1, 2]

    desk("export p.toml -o all.csv")
    desk.problem(BEFORE + LIMIT, "copy.toml")
    assert "4 left out" in desk("import copy.toml all.csv").err


def test_a_later_candidate_or_an_edited_one_needs_the_new_measurement(desk, rows):
    change(desk, BEFORE + LIMIT)
    (later,) = desk("ask p.toml").rows
    with pytest.raises(asktell.InvalidInput, match="there is no stress"):
        desk(f"tell p.toml {later['id']} 1")
    with pytest.raises(asktell.InvalidInput, match="edited, so it needs all"):
        desk(f"tell p.toml {rows[0]['id']} 1 x=50")
    assert not len(desk.history())


def test_a_result_without_the_new_objective_is_not_exported_as_a_failure(desk):
    desk.problem(BEFORE + '[objectives]\nmass = "min"\n')
    session = desk("ask p.toml") and desk.session
    (id_,) = session.ask(1).ids
    session.update(objectives={"cost": "min"})
    session.tell(id_, 1.0)
    desk(f"export {desk.name} -o all.csv")
    assert "1 left out" in desk(f"import {desk.name} all.csv").err
    desk.problem(BEFORE + '[objectives]\ncost = "min"\n', "copy.toml")
    assert "1 left out" in desk("import copy.toml all.csv").err


@pytest.mark.parametrize("objectives", [("cost", "heat"), ("heat", "cost")])
def test_an_export_is_imported_although_a_result_lacks_one_of_its_objectives(desk, objectives):
    desk.problem(BEFORE + '[objectives]\nmass = "min"\nheat = "min"\n')
    session = desk("ask p.toml") and desk.session
    (id_,) = session.ask(1).ids
    session.update(objectives=dict.fromkeys(objectives, "min"))
    session.tell(id_, {"mass": 1.0, "heat": 2.0})
    desk(f"export {desk.name} -o all.csv")
    outcome = "1 left out" if objectives[0] == "cost" else "1 already known"
    assert outcome in desk(f"import {desk.name} all.csv").err
    session.add_history(session.history().to_pandas())
    assert desk.history().ids.tolist() == [id_]
