import subprocess
import sys

import pytest

import jann
from jann.cli import main


def test_the_module_is_the_command(tmp_path):
    done = subprocess.run([sys.executable, "-m", "jann", "--version"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"jann {jann.__version__}\n")


def test_no_command_shows_the_help(capsys):
    assert main([]) == 0
    bare = capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    assert capsys.readouterr().out == bare
    assert "demo" in bare and "playground" in bare


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("dance", "invalid choice"),
        ("demo pong", "swingup"),
        ("demo --seed one", "invalid int"),
        ("demo --seed -1", "--seed must be at least 0"),
        ("demo --seed -1 swingup", "--seed must be at least 0"),
        ("demo iris --output a.gif", "unrecognized"),
        ("demo swingup --generations 0", "--generations must be at least 1"),
        ("demo swingup --output a.mp4", "must end in .gif"),
        ("demo swingup --output mine.gif", "mine.gif exists"),
        ("demo swingup --output nowhere/a.gif", "nowhere does not exist"),
        ("playground absent.json", "absent.json"),
        ("playground mine.gif", "mine.gif"),
        ("playground many.safetensors", "population"),
        ("playground --port 70000", "at most 65535"),
    ],
)
def test_bad_input_is_one_line(line, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.gif").write_text("mine")
    jann.save(jann.create(2, 2, 1, key=0, population=2), "many.safetensors")
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(line.split()))
    out, err = capsys.readouterr()
    assert stop.value.code in (1, 2) and not out
    assert err.startswith("jann: error: ") and words in err and err.count("\n") == 1
    assert (tmp_path / "mine.gif").read_text() == "mine"


def test_playground_launches_with_the_file_and_options(tmp_path, monkeypatch):
    calls, net = [], jann.create(4, 5, 3, key=0)
    monkeypatch.setattr(jann.widget, "launch", lambda net, **options: calls.append((net, options)))
    jann.save(net, tmp_path / "net.safetensors")
    assert main(["playground"]) == 0
    assert main(["playground", str(tmp_path / "net.safetensors"), "--port", "8123", "--no-browser"]) == 0
    assert calls[0] == (None, {"port": 0, "browser": True})
    assert calls[1][1] == {"port": 8123, "browser": False}
    assert (jann.reader(calls[1][0]) == jann.reader(net)).all()
