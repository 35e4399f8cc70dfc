import threading

import pytest

from jann.widget.server import Server


@pytest.fixture
def serve():
    servers = []

    def start(session):
        servers.append(Server(session))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,)).start()
        return servers[-1]

    yield start
    for server in servers:
        server.session.handle("stop")
        server.shutdown()
        server.server_close()
