import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection, PathCollection

import jann
from jann import plot, threshold


def drawn(ax, kind):
    return [collection for collection in ax.collections if isinstance(collection, kind)]


def test_sign_is_colour_and_size_is_thickness(ax):
    net = jann.perceptron(3, 1).replace(0, weights=[[2], [-1], [0.5]])
    assert plot.network(net, ax=ax) is ax
    (lines,) = drawn(ax, LineCollection)
    order = np.argsort([segment[0, 1] for segment in lines.get_segments()])
    assert [blue > red for red, _, blue, _ in lines.get_colors()[order]] == [True, False, True]
    assert (np.diff(np.array(lines.get_linewidths())[order]) < 0).all()


def test_nodes_show_their_values(ax):
    net, x = jann.create(2, 3, 2, key=0), np.array([0.5, -1])
    plot.network(net, x, ax=ax, inputs=["$a$", "<b>"])
    hidden = np.tanh(x @ np.asarray(net[0].weights))
    np.testing.assert_allclose(drawn(ax, PathCollection)[1].get_array(), (hidden + 1) / 2, atol=1e-6)
    texts = {text.get_text(): text for text in ax.texts}
    assert "0.5" in texts and not texts["$a$"].get_parse_math()


def test_a_large_network_shows_every_value_and_its_strongest_weights(ax):
    net = threshold.nudge(jann.create(784, 128, 10, key=0), 0, 783, 0, by=-5)
    plot.network(net, np.linspace(0, 1, 784), ax=ax)
    ax.figure.canvas.draw()
    first = drawn(ax, LineCollection)[0]
    assert len(first.get_segments()) == 300 and [len(image.get_array()) for image in ax.images] == [784, 128]
    np.testing.assert_allclose(first.get_segments()[-1], [[0, 1], [1, 0]], atol=0.01)
    assert any("strongest 300 of 100,352" in text.get_text() for text in ax.texts)


def test_without_axes_a_figure_is_made():
    plt.switch_backend("agg")
    figure = plot.network(jann.create(1, 1, 1, init="zeros"), [0]).figure
    figure.canvas.draw()
    assert plt.fignum_exists(figure.number)
    plt.close(figure)


@pytest.mark.parametrize(
    ("net", "options", "cause"),
    [
        (jann.create(2, 2, 1, population=2), {}, "jann.member"),
        (jann.create(2, 2, 1), {"x": [[1, 2]]}, r"shape \(2,\)"),
        (jann.create(2, 2, 1), {"outputs": ["a", "b"]}, "1 names"),
        (jann.create(2, 2, 1), {"ax": [1]}, "Axes"),
        (jann.create(2, 2, 1).replace(1, weights=[[np.nan], [1]]), {}, "layer 1 are not all finite"),
    ],
)
def test_bad_arguments_are_refused(net, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        plot.network(net, **options)


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        plot.network(jann.create(2, 2, 1))
