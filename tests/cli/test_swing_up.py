import re
import sys

import pytest
from PIL import Image

from jann.cli import main, swing_up
from jann.improve.run import Run

QUICK = ["demo", "swingup", "--generations", "40"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(swing_up, "_SHOWN_STEPS", 40)


def test_it_scores_and_leaves_an_existing_animation_alone(tmp_path, capsys):
    (tmp_path / "swingup.gif").write_text("mine")
    assert main(QUICK) == 0
    out = capsys.readouterr().out
    assert float(re.search(r"Score: ([\d.]+) on 100 held-out episodes", out)[1]) > 150
    assert "Wrote swingup-2.gif" in out and (tmp_path / "swingup.gif").read_text() == "mine"
    with Image.open("swingup-2.gif") as gif:
        assert gif.n_frames == 10


def test_output_names_the_file(tmp_path):
    assert main([*QUICK, "--output", "pole.gif"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["pole.gif"]


def test_without_matplotlib_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert main(QUICK) == 0
    out = capsys.readouterr().out
    assert "Score: " in out and "pip install" in out and "[plot]" in out
    assert not list(tmp_path.iterdir())


def test_ctrl_c_ends_the_command_quietly(tmp_path, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "record", interrupt)
    assert main(QUICK) == 130
    out, err = capsys.readouterr()
    assert "Score" not in out and not err and not list(tmp_path.iterdir())
