"""The playground without a notebook: the same page and session, behind a server on this machine."""

import contextlib
import json
import secrets
import threading
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from jann.core import checks
from jann.core.network import Network
from jann.files import arrays, native
from jann.widget import assets
from jann.widget.session import Session

_HOST = "127.0.0.1"
_MOST_BYTES = 4096


class Server(ThreadingHTTPServer):
    """Serves one session under a secret path, so that no other user or web page on this machine can drive it."""

    def __init__(self, session: Session, port: int = 0) -> None:
        if checks.count("port", port, 0) > 65535:
            raise ValueError(f"port must be at most 65535, got {port}")
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise OSError(f"can't listen on port {port} ({error.strerror}); port 0 picks a free one") from None
        self.session, self.secret = session, secrets.token_urlsafe(16)
        self.url = f"http://{_HOST}:{self.server_port}/{self.secret}/"
        self.files = {
            "": ("text/html", assets.read("index.html")),
            "playground.js": ("text/javascript", assets.script()),
            "playground.css": ("text/css", assets.style()),
        }


class _Handler(BaseHTTPRequestHandler):
    server: Server
    disable_nagle_algorithm = True

    def _name(self) -> str | None:
        secret, slash, name = self.path.removeprefix("/").partition("/")
        return name if slash and secrets.compare_digest(secret.encode(), self.server.secret.encode()) else None

    def do_GET(self) -> None:
        if (name := self._name()) == "network.safetensors":
            return self._download()
        if name is None or name not in self.server.files:
            return self.send_error(HTTPStatus.NOT_FOUND, explain="Use the whole address that the terminal shows")
        self._answer(*self.server.files[name])

    def _download(self) -> None:
        """The browser stores the file, so that nothing here writes to the disk."""
        try:
            data = native.encode(arrays.on_host(self.server.session.state.net))
        except ValueError as error:
            return self.send_error(HTTPStatus.CONFLICT, explain=f"Not saved: {error}")
        self._answer("application/octet-stream", data)

    def do_POST(self) -> None:
        if self._name() != "action":
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            if not 0 <= (size := int(self.headers["Content-Length"])) <= _MOST_BYTES:
                return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            view = self.server.session.handle(**json.loads(self.rfile.read(size)))
        except (TypeError, ValueError):
            return self.send_error(HTTPStatus.BAD_REQUEST, explain="The body must be a JSON object")
        self._answer("application/json", json.dumps(view))

    def _answer(self, kind: str, body: str | bytes) -> None:
        if isinstance(body, str):
            kind, body = f"{kind}; charset=utf-8", body.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal quiet: every click is a request."""


def serve(session: Session, port: int, browser: bool) -> Network:
    """Serve until Ctrl+C, and return the network."""
    with Server(session, port) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"The playground is at {server.url}")
        print("Its Save button downloads the network. Press Ctrl+C to close it.", flush=True)
        if browser:  # some browsers don't return until they are closed
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    session.handle("stop")
    return session.state.net
