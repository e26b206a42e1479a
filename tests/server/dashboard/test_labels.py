"""Names and ticks, in the plots and on the page."""

import pytest
from playwright.sync_api import expect

from asktell import Choice, Float, Int
from asktell_proto.shortening import told_apart
from browser import visit

HEAD, TAIL = (
    "model.transformer.backbone.stack.of.layers",
    "feed_forward_network.hidden_layer.dropout",
)
NAMES = [f"{HEAD}.{a}.attention.{b}.{TAIL}" for a in ("encoder", "decoder") for b in ("in", "out")]
NETS = [f"{HEAD}_{size}_{TAIL}" for size in ("small", "large")]
ALIKE = [
    NAMES,
    [f"{'x' * 40}{a}{'y' * 40}{b}{'z' * 40}" for a in "ab" for b in "cd"],
    [f"{HEAD}.{middle}.{TAIL}" for middle in ("a.b", "b.a", "a.b.a")],
    ["长" * count for count in (30, 31, 32)],
]


@pytest.fixture
def session(client, name):
    space = {each: Float(0, 1) for each in NAMES}
    space |= {"batch": Int(8, 64, log=True), "net": Choice(NETS)}
    session = client.session(name, space, solver="random", seed=1)
    batch = session.ask(40)
    session.tell(batch.ids, batch.x @ [1, 2, 3, 2, 0.05, 1])
    return session


def test_long_names_stay_apart_and_alike_in_python_and_on_the_page(page, site, session):
    visit(page, site, session.name)
    for names in ALIKE:
        for length in (8, 12, 24):
            labels = told_apart(names, length)
            assert len(set(labels)) == len(names) and max(map(len, labels)) <= length
            assert page.evaluate("given => toldApart(...given)", [names, length]) == labels
    assert told_apart(NAMES, 30)[0] == "model…encoder…in…dropout"


def test_a_plot_tells_names_apart_and_gives_integers_whole_ticks(session):
    def texts(labels):
        return [each.get_text() for each in labels]

    every = session.plot().get_axes()
    panels = {axes.get_xlabel(): axes for axes in every}
    assert len([label for label in panels if "dropout" in label]) == len(NAMES)
    (bars,) = [axes for axes in every if axes.get_title("left") == "importance"]
    assert len(set(texts(bars.get_yticklabels()))) == len(NAMES) + 2
    assert texts(panels["net"].get_xticklabels()) == ["small", "large"]
    assert texts(panels["batch"].get_xticklabels()) == ["8", "23", "64"]


def test_the_page_tells_choices_apart_and_gives_integers_whole_ticks(page, site, session):
    visit(page, site, session.name)
    for size in ("small", "large"):
        expect(page.locator("#results tbody")).to_contain_text(size)
    scale = "parameterScale({ low: 1, high: 3, log: true, whole: true, choices: [] })"
    assert [label for _, label in page.evaluate(f"{scale}.ticks(5)")] == ["1", "2", "3"]
