"""`asktell predict`."""

import json
import re
from pathlib import Path

import pytest

import asktell
from desk import desk as desk

OVEN = """
value = "yield"
[parameters]
heat = { low = 20, high = 200 }
flour = { choices = ["=rye", "épeautre"] }
[constraints]
crust = { high = 250 }
"""


@pytest.fixture
def baked(desk):
    desk.problem(OVEN)
    rows = desk("ask p.toml -n 20").rows
    for row in rows:
        row |= {"yield": float(row["heat"]) / 4, "crust": 2 * float(row["heat"])}
    desk.write_rows("day.csv", rows)
    desk("tell p.toml day.csv")
    return desk


def test_one_point_is_answered_in_words(baked):
    printed = baked("predict p.toml heat=100 flour=épeautre").out
    found = dict(re.findall(r"(yield|crust) +(\S+) ± \S+ +held-out error .* over 20", printed))
    assert [*map(float, found.values())] == pytest.approx([25, 200], abs=0.1)
    assert re.search(r"chance of being feasible +100%", printed) and "far" not in printed
    assert "far from the results" in baked("predict p.toml heat=300 flour=épeautre").out
    answer = json.loads(baked("predict p.toml heat=150 flour=épeautre --json").out)
    assert answer["crust_mean"] == pytest.approx(300, abs=0.1) and answer["chance_feasible"] == 0


def test_a_sheet_gets_a_row_for_each_point_and_its_text_stays_text(baked):
    baked.write("ideas.csv", "Heat (°C);flour;note\n60,5;'=rye;first\n900;épeautre;\n")
    done = baked("predict p.toml ideas.csv -o answers.csv --decimal ,")
    header, near, far = Path("answers.csv").read_text("utf-8-sig").splitlines()
    assert header == "heat;flour;yield_mean;yield_std;crust_mean;crust_std;chance_feasible;far"
    assert near.startswith("60,5;'=rye;15,1") and near.endswith("false") and far.endswith("true")
    assert "1 of 2 points: far" in done.err and "crust: held-out error" in done.err


def test_predictions_cannot_be_told_as_results_nor_replace_a_file(baked):
    baked("predict p.toml day.csv -o answers.csv")
    with pytest.raises(asktell.InvalidInput, match="there is no yield"):
        baked("import p.toml answers.csv")
    with pytest.raises(asktell.InvalidInput, match="exists"):
        baked("predict p.toml day.csv -o day.csv")
    assert len(baked.history()) == 20


@pytest.mark.parametrize(
    ("words", "message"),
    [("heat=100", "there is no flour"), ("heat=100 flour=épeautre salt=2", "salt is not among")],
)
def test_a_wrong_point_is_refused_by_name(baked, words, message):
    with pytest.raises(asktell.InvalidInput, match=message):
        baked(f"predict p.toml {words}")


def test_a_point_need_not_name_its_fidelity(desk):
    space = {"a": (0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 9])}
    session = desk.client.session(desk.name, space, solver="random")
    session.add([[a, 1] for a in (0, 0.3, 0.6, 1)], [0, 0.3, 0.6, 1])
    answer = json.loads(desk(f"predict {desk.name} a=0.5 --json").out)
    assert answer["mesh"] == "fine" and answer["value_mean"] == pytest.approx(0.5, abs=0.05)


def test_a_missing_conditional_parameter_is_named_with_its_condition(desk):
    space = {"kind": asktell.Choice(["x", "y"]), "depth": asktell.Int(1, 9, when={"kind": "y"})}
    desk.client.session(desk.name, space, solver="random")
    with pytest.raises(asktell.InvalidInput, match="depth is needed when kind is y, but there is"):
        desk(f"predict {desk.name} kind=y")
