"""Every script in examples/ runs as a user runs it, and prints what it promises."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jann
from examples import tic_tac_toe

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(request, tmp_path):
    """Runs the script that the test is named after, in an empty folder."""
    script = EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"

    def run(*args, typed=""):
        done = subprocess.run(
            [sys.executable, script, *args], cwd=tmp_path, input=typed, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def after(label, out):
    return float(re.search(rf"{label} *(-?[\d.]+)", out)[1])


def test_every_script_has_a_test():
    assert {f"test_{script.stem}" for script in EXAMPLES.glob("[!_]*.py")} <= set(globals())


def test_fashion_mnist(run):
    out = run()
    assert after("gradient:", out) >= 87 and after("evolution:", out) >= 82


def test_flappy_bird(run):
    out = run()
    assert after("the evolved bird:", out) >= 30
    assert 0 < after("forward pass:", out) < 1 and "ms for 200 birds" in out


def test_imbalanced(run):
    header, _, row = ([cell.strip() for cell in line.strip("|").split("|")] for line in run("--quick").splitlines())
    cells = dict(zip(header, row, strict=True))
    assert cells["metric"] == "F1" and 0.3 < float(cells["evolved"]) <= 1


def test_pendulum_in_c(run):
    out = run("--generations", "40")
    assert after("compiled C:", out) > after("no torque:", out) + 100
    assert after("compiled C:", out) == pytest.approx(after("jann.runner:", out), rel=0.05)


def test_tic_tac_toe(run):
    out = run("--generations", "400", "--play", "x", typed="ten\n5\n5\n")
    before, end = map(int, re.findall(r"loses (\d+) lines", out))
    assert before > 300 and end < 60
    assert out.count("Type one of") == 2 and "| X |" in out and out.endswith("Game abandoned.\n")


def test_losing_lines_agrees_with_playing_every_game():
    net = jann.create(9, 8, 9, output="linear", key=0)

    def losses(board, mine):
        rows = [*board, *board.T, board.diagonal(), board[::-1].diagonal()]
        sums, free = [row.sum() for row in rows], np.flatnonzero(board == 0)
        if 3 in sums or -3 in sums or not len(free):
            return -3 in sums
        squares = [free[np.asarray(jann.runner(net, board.ravel()))[free].argmax()]] if mine else free
        return sum(losses(board + (1 if mine else -1) * np.eye(9)[s].reshape(3, 3), not mine) for s in squares)

    assert tic_tac_toe.losing_lines(net) == losses(np.zeros((3, 3)), True) + losses(np.zeros((3, 3)), False) > 0


@pytest.mark.parametrize(
    ("side", "typed", "verdict"), [(0, "456", "You win."), (1, "97", "You lose."), (0, "25679", "A draw.")]
)
def test_a_game_against_a_person_ends_with_its_verdict(side, typed, verdict, monkeypatch, capsys):
    answers = iter(typed)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    first_free = jann.create(9, 2, 9, output="linear", init="zeros")
    tic_tac_toe.against_person(first_free, side)
    assert capsys.readouterr().out.endswith(f"{verdict}\n")
