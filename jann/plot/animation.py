"""An episode of swing-up as a moving picture."""

import io
from typing import Any

import numpy as np

from jann.core import checks
from jann.envs.pure import Episode
from jann.envs.swing_up import POLE_LENGTH, TIME_STEP, TRACK
from jann.plot.axes import matplotlib

_EVERY = 4  # steps in a frame, for 25 frames a second
_CART = 0.4, 0.18
_PUSH = 0.5  # the length of the bar that shows a full force


def swing_up(episode: Episode) -> bytes:
    """A GIF, in real time, of what :func:`jann.rollout` gives for :class:`jann.envs.SwingUp`."""
    if not isinstance(episode, Episode):
        raise TypeError(f"episode must be what jann.rollout returns, got {type(episode).__name__}")
    if episode.observations.shape[1:] != (5,) or episode.actions.shape[1:] != (1,):
        raise ValueError("this is no episode of jann.envs.SwingUp, which has 5 observations and 1 action")
    ax = _scene()
    canvas, image = ax.figure.canvas, checks.extra("PIL.Image", "plot")
    cart = ax.add_patch(matplotlib("patches").Rectangle((0, -_CART[1] / 2), *_CART, color="C0"))
    (push,) = ax.plot([], [], color="C2", lw=3, solid_capstyle="butt")
    (pole,) = ax.plot([], [], color="C1", lw=5, solid_capstyle="round")
    label = ax.text(-TRACK, 1.15 * POLE_LENGTH, "", family="monospace", color="0.25", va="center")

    frames, scores = [], np.cumsum(episode.rewards) - episode.rewards
    for step in range(0, len(scores), _EVERY):
        x, _, cos, sin, _ = episode.observations[step]
        force = np.clip(episode.actions[step : step + _EVERY], -1, 1).mean()  # it may flip at every step
        cart.set_x(x - _CART[0] / 2)
        push.set_data([x, x + _PUSH * force], [-_CART[1]] * 2)
        pole.set_data([x, x - POLE_LENGTH * sin], [0, POLE_LENGTH * cos])  # the angle runs anticlockwise
        label.set_text(f"{step * TIME_STEP:3.1f} s   score {scores[step]:3.0f}")
        canvas.draw()
        frames.append(
            image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize(64, image.Quantize.FASTOCTREE)
        )
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=1000 * _EVERY * TIME_STEP, loop=0)
    return file.getvalue()


def _scene() -> Any:
    """Axes with the track, on a canvas of their own, so that no window opens."""
    figure = matplotlib("figure").Figure(figsize=(7.2, 2.2), dpi=100, facecolor="white")
    matplotlib("backends.backend_agg").FigureCanvasAgg(figure)
    ax = figure.add_axes((0, 0, 1, 1), aspect="equal")
    ax.set(xlim=(-TRACK - POLE_LENGTH / 2, TRACK + POLE_LENGTH / 2), ylim=(-1.25 * POLE_LENGTH, 1.5 * POLE_LENGTH))
    ax.set_axis_off()
    ax.plot([-TRACK, TRACK], [0, 0], color="0.6", lw=1.5, marker="|", ms=14, mew=1.5, zorder=0)
    return ax
