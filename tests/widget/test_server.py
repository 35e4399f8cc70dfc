import http.client
import json
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

import jann
from jann.widget.server import Server
from jann.widget.session import Session


def request(url, body=None):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=20)
    connection.request("GET" if body is None else "POST", parts.path, body)
    response = connection.getresponse()
    return response.status, response.read()


def test_it_listens_on_loopback_and_needs_its_secret(serve):
    server = serve(Session(key=0))
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert request(server.url)[0] == request(server.url + "playground.js")[0] == 200
    for url in (server.url.replace(server.secret, "guess"), server.url.replace(server.secret + "/", "")):
        assert request(url)[0] == request(url + "action", "{}")[0] == request(url + "network.safetensors")[0] == 404
    assert request(server.url + "../server.py")[0] == 404


@pytest.mark.parametrize(("body", "status"), [("{", 400), ("[1]", 400), (" " * 5000, 413)], ids=["cut", "list", "long"])
def test_bad_requests_are_refused(serve, body, status):
    assert request(serve(Session(key=0)).url + "action", body)[0] == status


def test_the_download_is_what_save_writes(serve, tmp_path):
    server = serve(Session(key=0))
    request(server.url + "action", json.dumps({"action": "nudge", "sign": 1}))
    jann.save(server.session.state.net, tmp_path / "net.safetensors")
    assert request(server.url + "network.safetensors") == (200, (tmp_path / "net.safetensors").read_bytes())
    server.session.open(jann.create(2, 2, 1, key=0, hidden=lambda z: z, output=lambda z: -z))
    status, text = request(server.url + "network.safetensors")
    assert status == 409 and b"give each its own name" in text


def test_a_busy_port_is_named(serve):
    port = serve(Session(key=0)).server_port
    with pytest.raises(OSError, match=f"port {port}"):
        Server(Session(key=0), port)


def test_launch_serves_until_interrupted_and_returns_the_network_without_any_extra():
    program = (
        "import signal, sys, jann.widget; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "print(jann.widget.launch(browser=False).sizes, {'anywidget', 'matplotlib'} & set(sys.modules))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            _, view = request(url + "action", json.dumps({"action": "rebuild", "width": 4}))
        finally:
            process.send_signal(signal.SIGINT)
        assert json.loads(view)["settings"]["width"] == 4
        assert process.stdout.read().splitlines()[-1] == "(25, 4, 3) set()"
