import numpy as np
import pytest

import jann
from jann import plot, threshold


def table(rows, spread):
    step = np.arange(1, rows + 1)
    columns = {"step": step, "evaluations": 10 * step, "seconds": step / 10, "best": 1 / step, "mean": 2 / step}
    return columns | {"spread": np.full(rows, spread), "validation": np.where(step % 2, np.nan, 3 / step)}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_lines_band_and_validation(ax):
    plot.history(table(4, 0.25), ax=ax, x="evaluations")
    best, mean, validation = (line.get_xydata().tolist() for line in ax.lines)
    assert best[1] == [20, 0.5] and mean[1] == [20, 1] and validation == [[20, 1.5], [40, 0.75]]
    assert {y for x, y in ax.collections[0].get_paths()[0].vertices if x == 10} == {1.75, 2.25}
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() == 0.25  # never beyond the best
    assert legend(ax) == ["best", "spread", "mean", "validation"]


def test_runs_share_axes_by_label(ax):
    plot.history(table(4, 0), ax=ax, label="gradient")
    plot.history(table(4, 1), ax=ax, label="evolution")
    assert legend(ax) == ["gradient", "evolution"] and len({line.get_color() for line in ax.lines}) == 2


def test_a_long_run_keeps_its_outline_on_a_log_axis(ax):
    history = table(100_000, 1e-3)
    history["spread"][54_321] = 50
    plot.history(history, ax=ax, log=True)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert len(band) < 2100 and band.max() > 50 and band.min() > 0


def test_a_real_result(ax):
    objective = jann.Supervised(*threshold.truth_table("xor", "binary"))
    result = jann.evolve(jann.create(2, 3, 1, key=0), objective, generations=5, key=0, progress=False)
    plot.history(result, ax=ax)
    assert np.array_equal(ax.lines[0].get_ydata(), result.history["best"]) and "lower" in ax.get_ylabel()


def test_a_falling_loss_is_not_labelled_with_the_metrics_direction(ax):
    net, data = jann.create(2, 3, 1, key=0), threshold.truth_table("xor", "binary")
    loss, accuracy = jann.Supervised(*data), jann.Supervised(*data, metric="accuracy")
    trained = jann.train(net, accuracy, steps=5, key=0)
    validated = jann.evolve(net, loss, generations=5, validation=accuracy, validate_every=1, key=0)
    assert [plot.history(result, ax=ax).get_ylabel() for result in (trained, validated)] == ["score", "score"]


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="got Network"):
        plot.history(jann.create(2, 2, 1))
    with pytest.raises(ValueError, match="'evaluations'"):
        plot.history(table(2, 0), x="epochs")
