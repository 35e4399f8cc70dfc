import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

import jann
from jann.envs.pure import Episode


def episode(*poses):
    """Four steps, which is one frame, at each (x, angle)."""
    rows = np.repeat([[x, 0, np.cos(angle), np.sin(angle), 0] for x, angle in poses], 4, axis=0)
    return Episode(rows, np.zeros((len(rows), 1)), np.ones(len(rows)))


def centre(frame, colour):
    """The (right, up) of the pixels of a colour."""
    pixels = np.asarray(frame.convert("RGB")) / 255
    rows, columns = np.nonzero(np.abs(pixels - to_rgb(colour)).max(-1) < 0.05)
    return np.array([columns.mean(), -rows.mean()])


def test_frames_show_the_cart_and_the_pole_in_real_time():
    gif = Image.open(io.BytesIO(jann.plot.swing_up(episode((-2, np.pi), (0, np.pi / 2), (2, 0)))))
    assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (3, 40, 0)
    carts, poles = np.array([[centre(f, "C0"), centre(f, "C1")] for f in ImageSequence.Iterator(gif)]).swapaxes(0, 1)
    assert carts[0, 0] < 150 and abs(carts[1, 0] - gif.width / 2) < 10 and carts[2, 0] > gif.width - 150
    directions = (poles - carts) / np.linalg.norm(poles - carts, axis=1, keepdims=True)
    np.testing.assert_allclose(directions, [[0, -1], [-1, 0], [0, 1]], atol=0.1)


def test_the_drawn_pole_lags_behind_a_push_as_a_real_one_does():
    env = jann.envs.SwingUp()
    state, _ = env.at(0.0, 0.0, 0.0, 0.0)
    for _ in range(15):
        state, *_ = env.step(state, np.ones(1))
    frame = Image.open(io.BytesIO(jann.plot.swing_up(episode((float(state[0]), float(state[2]))))))
    leaning = centre(frame, "C1")[0] - centre(frame, "C0")[0]
    assert state[0] > 0 and leaning < -5


def test_other_things_are_refused():
    with pytest.raises(TypeError, match="rollout"):
        jann.plot.swing_up(np.zeros((10, 5)))
    with pytest.raises(ValueError, match="SwingUp"):
        jann.plot.swing_up(Episode(np.zeros((3, 4)), np.zeros(3), np.zeros(3)))
