import re
import sys

import numpy as np
from sklearn.datasets import load_iris

from jann.cli import iris, main


def test_the_bundled_data_is_iris():
    for ours, theirs in zip(iris.load(), load_iris(return_X_y=True), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_both_networks_learn_with_no_extra(capsys, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("sklearn", "matplotlib"))]:
        monkeypatch.setitem(sys.modules, name, None)
    assert main(["demo"]) == 0
    out = capsys.readouterr().out
    accuracies = dict(re.findall(r"(gradient|evolution): +([\d.]+)% held out", out))
    assert len(accuracies) == 2 and all(float(value) > 85 for value in accuracies.values())
    assert "105 flowers to learn from, 45 held out" in out and "4-5-3" in out
    assert re.search(r"\d,\d{3} networks evaluated per second", out) and "compiling is not counted" in out
