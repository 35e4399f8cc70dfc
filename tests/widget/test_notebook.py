import sys

import numpy as np
import pytest

import jann
from jann import threshold
from jann.widget import playground


def test_messages_from_the_page_change_the_network_and_the_view():
    widget = playground(grid=(2, 3), outputs=2, key=0)
    before = widget.network
    widget._handle_custom_msg({"action": "nudge", "sign": 1}, [])
    assert widget.network.sizes == (6, 8, 2) and widget.view["undo"]
    assert np.array_equal(jann.reader(widget.network), jann.reader(threshold.nudge(before, 0, 0, 0)))


def test_assigning_a_network_shows_it_and_keeps_examples_that_fit():
    x, y = threshold.truth_table("xor")
    widget = playground(examples=(x, y), key=0)
    widget.network = net = threshold.create(2, 3, 1, key=1)
    assert widget.network is net and widget.view["settings"]["width"] == 3
    assert np.array_equal(widget.examples[0], x) and np.array_equal(widget.examples[1], y)
    widget.network = jann.create(4, 5, 3, key=0)
    assert widget.examples[0].shape == (0, 4)


def test_missing_anywidget_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ImportError, match=r"\[playground\]"):
        playground()
