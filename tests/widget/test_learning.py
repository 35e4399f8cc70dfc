import time

import numpy as np
import pytest

import jann
from jann import threshold
from jann.widget.session import Session


def poll(session, until):
    deadline = time.monotonic() + 60
    while not until(view := session.handle()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return view


def over(view):
    return not view["running"]


def test_the_learn_button_reaches_the_wanted_output():
    session = Session(key=0)
    session.handle("set_wanted", index=1)
    messages = [session.handle("learn_one")["message"] for _ in range(30)]
    assert messages[-1] == "The output is right."
    assert jann.runner(session.state.net, -np.ones(25)).tolist() == [-1, 1, -1]


def test_the_learn_button_says_when_it_cannot_help():
    session = Session(signals="binary", key=0)
    session.handle("set_wanted", index=0)
    assert "No output weight can help" in session.handle("learn_one")["message"]


def test_other_networks_learn_by_gradient_and_refuse_the_rule():
    net = jann.create(2, 3, 1, output="linear", key=0)
    session = Session(net, examples=([[1, 2]], [5]), key=0)
    session.handle("learn_one")
    assert abs(jann.runner(session.state.net, [1, 2])[0] - 5) < abs(jann.runner(net, [1, 2])[0] - 5)
    session.handle("learn_all", method="rule")
    assert "needs threshold nodes" in poll(session, over)["message"]


@pytest.mark.parametrize("method", ["rule", "gradient", "evolution"])
def test_each_method_learns_all_examples(method):
    x, y = threshold.truth_table("and")
    net = threshold.create(2, 8, 1, key=0).replace(0, weights=[[1, -1, 1, -1] * 2, [1, 1, -1, -1] * 2])
    session = Session(net.replace(1, weights=np.full((8, 1), 0.125)), examples=(x, y), key=0)
    session.handle("learn_all", method=method)
    view = poll(session, over)
    assert view["message"].startswith("Every example is right after") and view["curve"]["points"][-1] == [1, 1]
    assert np.array_equal(jann.runner(session.state.net, x), y)
    assert session.handle("undo")["examples"]["summary"] == "3 of 4 right"


@pytest.mark.parametrize("ending", [{"action": "stop"}, {"action": "rebuild", "width": 2}])
def test_looking_leaves_a_run_going_and_stop_or_an_edit_ends_it(ending):
    session = Session(examples=threshold.truth_table("xor"), depth=0, key=0)
    session.handle("learn_all", method="rule")
    poll(session, lambda view: len(view["curve"]["points"]) > 2)
    assert session.handle("set_input", index=0)["running"]
    assert not session.handle(**ending)["running"]
    net = session.state.net
    time.sleep(0.1)
    assert session.state.net is net
