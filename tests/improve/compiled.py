"""Looking at the compiled code that ``evolve`` runs."""

import contextlib
import math
import re
from unittest import mock

from jann.compute.launcher import Launcher
from jann.improve import generation


@contextlib.contextmanager
def generations_text():
    """Collects the optimised text of each program that scores a generation."""
    texts, prepare = [], Launcher._prepare

    def spy(launcher, program, args):
        compiled, arguments = prepare(launcher, program, args)
        if program in (generation.advance, generation.score_share):
            texts.append(compiled.func.lower(*compiled.args, *arguments.numbers).compile().as_text())
        return compiled, arguments

    with mock.patch.object(Launcher, "_prepare", spy):
        yield texts


def array_sizes(text):
    """The number of values in each array of floats that the text mentions."""
    return [math.prod(map(int, shape.split(","))) for shape in re.findall(r"f32\[([\d,]+)\]", text)]
