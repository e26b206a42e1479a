"""A session follows the files that its problem lists under `earlier`."""

from pathlib import Path

import pytest

import asktell

HEAT = "[parameters]\nheat = { low = 0, high = 100 }\n"


def start(desk, files, top=""):
    for name, rows in files.items():
        desk.write(name, "heat,value\n" + rows.replace(" ", "\n"))
    desk.problem(f"{top}earlier = {list(files)}\n{HEAT}")
    return desk("ask p.toml")


def results(desk):
    history = desk.history()
    return sorted(zip(history.x[:, 0].tolist(), history.values.tolist(), strict=True))


@pytest.mark.parametrize("top", ["", "noisy = true\n"])
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("60,85 7,100000.4", [(7, 100000.4), (60, 85)]),
        ("7,100000.4", [(7, 100000.4)]),
        ("6, 7,100000.4", [(7, 100000.4)]),
        ("7,100000.4 6,58", [(6, 58), (7, 100000.4)]),
        ("6,85 7,100000", [(6, 85), (7, 100000)]),
        ("6,85 7,100000.4 6,86 6,85", [(6, 85), (6, 85), (6, 86), (7, 100000.4)]),
    ],
)
def test_an_edit_reaches_the_session_and_nothing_else_changes(desk, top, rows, expected):
    start(desk, {"old.csv": "6,85 7,100000.4", "more.csv": "8,1"}, top)
    desk.write("other.csv", "heat,value\n9,2")
    desk("import p.toml other.csv")
    desk("tell p.toml 4 3 heat=10")
    desk.session.add([[11]], [4])
    start(desk, {"old.csv": rows, "more.csv": "8,1"}, top)
    assert results(desk) == sorted([*expected, (8, 1), (9, 2), (10, 3), (11, 4)])
    ids = desk.history().ids.tolist()
    desk("ask p.toml")
    assert desk.history().ids.tolist() == ids


def test_saving_a_file_with_fewer_digits_changes_nothing(desk):
    start(desk, {"old.csv": "6.123456789123,0.0000123456 7,8.123456789123"})
    before = results(desk)
    assert "2 already known" in start(desk, {"old.csv": "7,8.12346 6.12346,1.23E-05"}).err
    assert results(desk) == before


def test_rows_may_move_between_files_or_stand_in_two(desk):
    start(desk, {"a.csv": "1,1", "b.csv": "2,2 3,3"})
    start(desk, {"a.csv": "1,1 2,2 3,3", "b.csv": "3,3"})
    assert results(desk) == [(1, 1), (2, 2), (3, 3)]
    start(desk, {"a.csv": "1,1 2,2 3,4", "b.csv": "3,4"})
    assert results(desk) == [(1, 1), (2, 2), (3, 4)]


def test_a_renamed_file_is_followed_and_an_unlisted_one_keeps_its_results(desk):
    start(desk, {"a.csv": "1,1", "b.csv": "2,2"})
    start(desk, {"renamed.csv": "1,1"})
    start(desk, {"renamed.csv": "10,1"})
    assert results(desk) == [(2, 2), (10, 1)]


def test_a_result_from_elsewhere_stays_though_the_file_held_it_too(desk):
    start(desk, {"a.csv": "1,1"})
    desk("tell p.toml 2 5 heat=50")
    start(desk, {"a.csv": "1,1 50,5"})
    with pytest.raises(asktell.InvalidInput, match=r"a\.csv, row 3: this differs"):
        start(desk, {"a.csv": "1,1 50,6"})
    start(desk, {"a.csv": "1,1"})
    assert results(desk) == [(1, 1), (50, 5)]


def test_a_file_that_cannot_be_read_retracts_nothing(desk):
    start(desk, {"a.csv": "1,1", "b.csv": "2,2"})
    with pytest.raises(asktell.InvalidInput, match="options go with `asktell import`"):
        start(desk, {"a.csv": "3,3", "b.csv": '2,"2,500"'})
    Path("b.csv").unlink()
    with pytest.raises(asktell.InvalidInput, match=r"b\.csv"):
        desk("ask p.toml")
    assert results(desk) == [(1, 1), (2, 2)]


def test_the_advice_for_an_ambiguous_number_works_without_an_option(desk):
    with pytest.raises(asktell.InvalidInput, match="write it as 2,5000 or 2500"):
        start(desk, {"a.csv": '2,"2,500"'})
    start(desk, {"a.csv": '2,"2,5000"'})
    assert results(desk) == [(2, 2.5)]


def test_another_problem_is_followed_too(desk):
    desk.problem(HEAT, "first.toml")
    desk.write("a.csv", "heat,value\n1,1\n2,2")
    desk("import first.toml a.csv")
    desk.problem('earlier = ["first.toml"]\n' + HEAT)
    desk("ask p.toml")
    desk("correct first.toml 1 1.0000001")
    desk("retract first.toml 2")
    desk("ask p.toml")
    assert results(desk) == [(1, 1.0000001)]


def test_in_a_noisy_session_an_equal_row_in_another_file_is_a_repeat(desk):
    for _ in range(2):
        start(desk, {"a.csv": "1,1", "b.csv": "1,1 2,2"}, "noisy = true\n")
        assert results(desk) == [(1, 1), (1, 1), (2, 2)]


def test_a_changed_side_output_is_followed(desk):
    desk.problem(f'earlier = ["a.csv"]\n{HEAT}')
    for cells, info in [
        ("3,", {"a": 3}),
        ("4,x", {"a": 4, "b": "x"}),
        (",x", {"b": "x"}),
        (",", {}),
    ]:
        desk.write("a.csv", f"heat,value,a,b\n1,2,{cells}")
        desk("ask p.toml")
        assert list(desk.history().info.values()) == ([info] if info else [])
        assert "a.csv: 1 already known" in desk("ask p.toml").err
        assert results(desk) == [(1, 2)]


@pytest.mark.parametrize("listed", ["old.csv", "old.toml"])
def test_a_limit_may_be_added_that_the_file_lacks(desk, listed):
    desk.write("old.csv", "heat,value\n6,85\n7,90\n")
    desk.problem(HEAT, "old.toml")
    desk("import old.toml old.csv")
    text, limit = f'earlier = ["{listed}"]\n{HEAT}', "[constraints]\nstress = { high = 5 }\n"
    desk.problem(text)
    desk("ask p.toml")
    ids = desk.history().ids.tolist()
    desk.write("old.csv", "heat,value\n6,85\n7,90\n8,1\n")
    desk("import old.toml old.csv")
    desk.problem(text + limit)
    said = desk("ask p.toml").err
    assert "2 kept without a newer measurement, 1 left out" in said
    assert desk.history().ids.tolist() == ids and not desk.history().counts.any()


def test_a_new_limit_may_be_filled_in_row_by_row(desk):
    start(desk, {"old.csv": "6,85 7,90"})
    desk.write("old.csv", "heat,value,stress\n6,85,1\n7,90,\n")
    desk.problem(f'earlier = ["old.csv"]\n{HEAT}[constraints]\nstress = {{ high = 5 }}\n')
    desk("ask p.toml")
    assert desk.status().best.value == 85 and results(desk) == [(6, 85), (7, 90)]


def test_a_file_need_not_have_the_value_of_a_removed_parameter(desk):
    desk.write("old.csv", "heat,value,note\n6,85,dry")
    top = f"earlier = ['old.csv']\n{HEAT}"
    desk.problem(top + "wall = { choices = [2] }\n")
    desk("ask p.toml")
    desk.problem(top)
    desk("update p.toml")
    assert "corrected" not in desk("ask p.toml").err
    assert list(desk.history().info.values()) == [{"note": "dry", "wall": 2}]
