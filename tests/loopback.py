"""A loopback server that speaks the providers' protocols to their real clients."""

import base64
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.protocols import protocol_of
from tests.scripted import Asked, Script


@dataclass
class Status:
    code: int
    body: object = "refused"
    headers: dict = field(default_factory=dict)


@dataclass
class Ending:
    text: str
    reason: str | None = "stop"  # None: the stream ends with no final frame
    tool_call: dict | list | None = None  # {name, arguments}, or several; arguments may be raw text
    refusal: str | None = None
    usage: dict = field(default_factory=dict)  # in OpenAI's terms
    thought: str | None = None
    cached: int = 0  # of the prompt's ten tokens

    @property
    def calls(self):
        return [self.tool_call] if isinstance(self.tool_call, dict) else self.tool_call or []


@dataclass
class Raw:
    """A 200 whose body is these pieces of bytes, each sent as it comes."""

    pieces: object
    headers: dict = field(default_factory=dict)


class Loopback(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, script=None, tls=None, window=8192, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.script, self.window = script or Script(), window
        self.routes = {}  # path: a JSON value, a Status, or a function of the request that gives one
        self.requests = []
        self.issued, self.is_strict = {}, True  # the thought behind each call; whether to refuse as the services do
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients are killed and time out on purpose

    @property
    def chats(self):
        return [request for request in self.requests if protocol_of(request["path"], request["body"])]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path  # a proxy is sent whole URLs
        raw, body = self.rfile.read(int(self.headers.get("content-length", 0))), {}
        with suppress(ValueError):
            body = json.loads(raw)
        request = {"path": self.path, "headers": self.headers, "body": body, "raw": raw, "at": time.monotonic()}
        server.requests.append(request)
        claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + 7200}).encode()).decode()
        routes = {
            "/api/show": {"model_info": {"llama.context_length": server.window}},
            "/v1/models": {"data": [{"id": "m", "max_model_len": server.window}]},
            "/ml/wml_services/v2/version": {"version": "5.3.0"},
            "/v2/projects/p": {"entity": {"storage": {"type": "assetfiles"}}},
            "/ml/v1/foundation_model_specs": {
                "resources": [{"model_id": "m", "model_limits": {"max_sequence_length": server.window}}]
            },
            "/icp4d-api/v1/authorize": {"token": f"a.{claims}.c"},
        } | server.routes
        if path in routes:
            reply = routes[path](request) if callable(routes[path]) else routes[path]
        elif kind := protocol_of(path, body):
            protocol, caller = kind(path, body, server.issued), dict(parse_qsl(self.headers.get("x-tercet-call", "")))
            refusal = server.is_strict and protocol.refusal()
            reply = Status(*refusal) if refusal else server.script(Asked(protocol.messages(), **caller))
            if not isinstance(reply, Status | Raw):
                text, content_type = protocol.reply(Ending(reply) if isinstance(reply, str) else reply)
                return self._send(text, kind=content_type)
        else:
            reply = Status(404)
        if isinstance(reply, Raw):
            return self._raw(reply)
        reply = reply if isinstance(reply, Status) else Status(200, reply)
        return self._send(json.dumps({"error": reply.body} if isinstance(reply.body, str) else reply.body), reply)

    do_POST = do_PATCH = do_GET

    def _raw(self, reply):
        self.send_response(200)
        for name, value in {"content-type": "application/json", "connection": "close", **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in reply.pieces:
            self.wfile.write(piece)

    def _send(self, text, status=None, kind="application/json"):
        data, status = text.encode(), status or Status(200)
        self.send_response(status.code)
        for name, value in {"content-type": kind, "content-length": len(data), **status.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
