import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jann
from jann import threshold
from jann.widget.session import Session


def genome(session):
    return np.asarray(jann.reader(session.state.net))


def test_clicks_show_every_nodes_value():
    session = Session(grid=(2, 2), depth=2, width=4, outputs=2, key=0)
    session.handle("set_input", index=0)
    view = session.handle("set_input", index=3)
    values = jann.trace(session.state.net, [1, -1, -1, 1])
    assert [layer["shades"] for layer in view["layers"]] == [((v + 1) / 2).tolist() for v in values]
    assert session.handle("set_input", index=3)["layers"][0]["shades"] == [1, 0, 0, 0]
    assert session.handle("clear")["layers"][0]["shades"] == [0] * 4


def test_the_inspector_explains_a_node_and_nudges_can_be_undone():
    session = Session(threshold.create(2, 1, signals="binary").replace(0, weights=[[0.5], [1]]))
    session.handle("set_input", index=1)
    facts = session.handle("select", layer=0, source=1, target=0)["selected"]["facts"]
    assert facts == [["Weighted sum", "1"], ["Threshold", "1"], ["Rests, and sends", "0"]]
    assert session.handle("nudge", sign=1)["selected"]["facts"][2] == ["Fires, and sends", "1"]
    assert session.state.net[0].weights.tolist() == [[0.5], [1.125]]
    assert session.handle("undo")["selected"]["weight"] == "1"


def test_stepping_reveals_one_layer_at_a_time():
    session = Session(depth=2, key=0)
    known = [sum(layer["shades"] is not None for layer in session.handle("step")["layers"]) for _ in range(6)]
    assert known == [1, 2, 3, 4, 1, 2]
    assert session.handle("set_input", index=0)["layers"][1]["shades"] is None
    assert not session.handle("finish")["stepping"]


def test_examples_are_added_updated_shown_and_removed():
    session = Session(grid=(1, 2), outputs=1, key=0)
    for action, index in (("set_input", 0), ("set_wanted", 0), ("set_input", 1)):
        session.handle(action, index=index)
        session.handle("add_example")
    assert session.state.inputs.tolist() == [[1, -1], [1, 1]] and session.state.targets.tolist() == [[1], [1]]
    assert session.handle("show_example", index=0)["layers"][0]["shades"] == [1, 0]
    assert [e["input"] for e in session.handle("remove_example", index=0)["examples"]["shown"]] == ["99"]


def test_redesigning_keeps_examples_that_fit_and_undo_restores_the_rest():
    session = Session(examples=threshold.truth_table("xor"), key=0)
    session.handle("rebuild", depth=2, width=3, signals="binary")
    assert session.state.net.sizes == (2, 3, 3, 1) and threshold.signals_of(session.state.net) == "binary"
    assert session.state.targets.ravel().tolist() == [0, 1, 1, 0] and session.state.inputs.min() == 0
    before = genome(session)
    assert "Undo brings them back" in session.handle("rebuild", rows=2)["message"]
    assert session.handle("undo")["examples"]["count"] == 4 and np.array_equal(genome(session), before)


def test_constraints_are_switched_on_the_same_weights():
    session = Session(grid=(1, 2), key=0)
    weights = np.asarray(session.state.net[0].weights)
    session.handle("constrain", nonnegative=True, fixed_biases=False)
    assert np.array_equal(session.state.net[0].weights, weights.clip(0)) and not session.state.net.fixed_biases
    session.handle("rebuild", width=4)
    assert session.state.net.nonnegative and not session.state.net.fixed_biases


def test_any_network_opens_and_keeps_its_kind():
    net = jann.create(3, 5, 4, 2, hidden=["relu", "sin"], bounds=(2, 10), key=0)
    session = Session(net)
    view = session.handle("set_input", index=2, value=-2.5)
    shown = [float(label) for label in view["layers"][-1]["labels"]]
    np.testing.assert_allclose(shown, jann.runner(net, [0, 0, -2.5]), atol=0.006)
    assert view["fields"] == [0, 0, -2.5] and view["wanted"]["values"] == [2, 2]
    session.handle("rebuild")
    assert repr(session.state.net) == repr(net) and not np.array_equal(genome(session), jann.reader(net))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (jann.create(2, 3, 1, output="htan", key=0), jann.create(2, 3, 1, bounds=(2, 10), key=0)),
        (jann.create(2, 3, 1, output="bipolar", key=0), threshold.create(2, 3, 1, key=0)),
    ],
    ids=["bounds", "signals"],
)
def test_opening_a_network_with_other_values_resets_the_boxes(old, new):
    session = Session(old, key=0)
    session.open(new)
    fresh = Session(new, key=0).state
    assert np.array_equal(session.state.x, fresh.x) and np.array_equal(session.state.wanted, fresh.wanted)


def test_softmax_cut_to_one_output_becomes_a_sigmoid():
    session = Session(jann.create(2, 3, 3, key=0), key=0)
    assert session.handle("rebuild", outputs=1)["wanted"]["kind"] == "switch"


def test_softmax_wants_one_class():
    session = Session(jann.create(2, 3, 3, key=0), examples=([[0, 1]], [1]))
    assert session.state.targets.tolist() == [[0, 1, 0]]
    assert session.handle("set_wanted", index=2)["wanted"]["values"] == [0, 0, 1]


def test_a_large_network_makes_a_small_view():
    x = np.random.default_rng(0).random((500, 784))
    view = Session(jann.create(784, 128, 10, key=0), examples=(x, np.arange(500) % 10)).handle()
    assert view["settings"]["rows"] == 28 and len(json.dumps(view)) < 100_000


def test_a_diverged_network_still_opens():
    net = jann.create(2, 2, 1, output="linear", key=0).replace(0, weights=[[np.nan, np.inf], [0, 1]])
    assert "nan" in json.dumps(Session(net, examples=([[1, 1]], [1])).handle(), allow_nan=False)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"action": "rebuild", "width": 10**9}, "at most 4,096 nodes"),
        ({"action": "rebuild", "depth": 10**9}, "at most 10 hidden layers"),
        ({"action": "rebuild", "rows": 2.5}, "whole number"),
        ({"action": "set_input", "index": 25}, "out of range"),
        ({"action": "learn_all", "method": "rule"}, "no examples"),
        ({"action": "dance"}, "no action"),
    ],
)
def test_a_request_that_cannot_be_met_changes_nothing(message, cause):
    session = Session(key=0)
    before, view = genome(session), session.handle(**message)
    assert cause in view["message"] and not view["undo"] and np.array_equal(genome(session), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"net": jann.create(2, 2, 1), "grid": (2, 2)}, "4 boxes, but the network has 2"),
        ({"net": jann.create(2, 2, 1), "depth": 2}, "new network"),
        ({"net": jann.create(2, 2, 1, population=2)}, "jann.member"),
        ({"net": jann.create(5000, 2, 1)}, "at most 4,096"),
        ({"hidden": 3}, "unknown option hidden"),
        ({"examples": threshold.truth_table("xor", "binary")}, "to_bipolar"),
        ({"examples": ([[1, 1]], [1, 1])}, "one row each"),
        ({"examples": ([[1, np.nan]], [1])}, "example 0 is not finite"),
        ({"examples": ([[1, 1]], [5]), "outputs": 3}, "a class from 0 to 2"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Session(**options)


INDEX = st.integers(-1, 2)
MESSAGES = st.one_of(
    st.fixed_dictionaries({"action": st.sampled_from(["step", "undo", "add_example", "learn_one", "rebuild"])}),
    st.fixed_dictionaries({"action": st.sampled_from(["set_input", "set_wanted", "remove_example"]), "index": INDEX}),
    st.fixed_dictionaries({"action": st.just("move"), "layer": INDEX, "source": INDEX, "target": INDEX}),
    st.fixed_dictionaries({"action": st.just("rebuild"), "depth": st.integers(0, 1)}),
    st.just({"action": "nudge", "sign": -1}),
)


@given(st.lists(MESSAGES, max_size=15))
def test_after_any_clicks_the_view_is_json_and_undo_leads_back_to_the_start(messages):
    session = Session(grid=(1, 2), outputs=1, key=0)
    start = genome(session)
    for message in messages:
        view = json.loads(json.dumps(session.handle(**message), allow_nan=False))
        assert [layer["size"] for layer in view["layers"]] == list(session.state.net.sizes)
    while session.handle("undo")["undo"]:
        pass
    assert np.array_equal(genome(session), start)
