import numpy as np
import pytest

import jann
from jann import plot, threshold


@pytest.mark.parametrize(
    ("net", "features"),
    [
        (jann.create(2, 8, 3, key=0), (0, 1)),
        (jann.create(5, 8, 12, key=1), (3, 1)),
        (jann.perceptron(3, 2, key=0), (0, 2)),
    ],
)
def test_each_pixel_has_the_colour_of_the_class_that_the_network_picks(ax, net, features):
    classes = net.sizes[-1]
    x, y = np.random.default_rng(0).normal(0.5, 1, (60, net.sizes[0])), np.arange(60) % classes
    plot.boundary(net, x, y, ax=ax, features=features, resolution=20)
    (image,), (dots,) = ax.images, ax.collections
    colour = {
        y[np.argmin(abs(x[:, features[0]] - a))]: c
        for (a, _), c in zip(dots.get_offsets(), dots.get_facecolors(), strict=True)
    }
    left, right, bottom, top = image.get_extent()
    inputs = np.tile(x.mean(0), (20, 20, 1))
    inputs[..., features[0]], inputs[..., features[1]] = np.meshgrid(
        np.linspace(left, right, 20), np.linspace(bottom, top, 20)
    )
    picked = np.asarray(jann.runner(net, inputs)).argmax(-1)
    assert len(np.unique(picked)) > 1
    np.testing.assert_allclose(image.get_array(), [[colour[c] for c in row] for row in picked])


def test_one_bipolar_output_splits_the_plane(ax):
    net = threshold.create(2, 1).replace(0, weights=[[1], [1]])
    plot.boundary(net, *threshold.truth_table("and"), ax=ax, classes=["off", "on"])
    pixels, (dots,) = ax.images[0].get_array(), ax.collections
    for (a, b), colour in zip(dots.get_offsets().astype(int), dots.get_facecolors(), strict=True):
        assert np.array_equal(pixels[-1 if b > 0 else 0, -1 if a > 0 else 0], colour)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["off", "on"]


def test_a_large_network_and_data_set(ax):
    x = np.random.default_rng(0).random((3000, 784))
    plot.boundary(jann.create(784, 128, 10, key=0), x, np.eye(10)[np.arange(3000) % 10], ax=ax, resolution=199)
    assert ax.images[0].get_array().shape == (199, 199, 4) and len(ax.collections[0].get_offsets()) == 2000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"features": (0, 2)}, "two different inputs"),
        ({"x": [[1, 2, 3]]}, r"\(rows, 2\)"),
        ({"x": [[1, 2], [np.nan, 2]]}, "row 1 of x"),
        ({"x": [[1, 2]], "y": [3]}, "row 0 of y is 3"),
        ({"x": [[1, 2]], "y": [0, 1]}, "y must have shape"),
        ({"y": [0]}, "needs the x"),
        ({"classes": ["a"]}, "3 names"),
        ({"resolution": 10**6}, "at most"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        plot.boundary(jann.create(2, 2, 3), **options)
