"""A loopback server that speaks Ollama's, OpenAI's, Anthropic's and watsonx.ai's protocols to their real clients."""

import base64
import json
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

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
        return [request for request in self.requests if "messages" in request["body"]]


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
        elif "messages" in body:
            caller = dict(parse_qsl(self.headers.get("x-tercet-call", "")))
            system = [{"role": "system", "content": body["system"]}] if "system" in body else []
            reply = server.script(Asked(system + body["messages"], **caller))
            if not isinstance(reply, Status | Raw):
                ending = Ending(reply) if isinstance(reply, str) else reply
                if path == "/v1/messages":
                    return self._anthropic(ending, body)
                return self._ollama(ending) if path == "/api/chat" else self._openai(ending, body, path)
        else:
            reply = Status(404)
        if isinstance(reply, Raw):
            return self._raw(reply)
        reply = reply if isinstance(reply, Status) else Status(200, reply)
        return self._send(json.dumps({"error": reply.body} if isinstance(reply.body, str) else reply.body), reply)

    do_POST = do_PATCH = do_GET

    def _ollama(self, ending):
        frames = [{"message": {"role": "assistant", "content": part}, "done": False} for part in _halves(ending.text)]
        if ending.calls:
            frames[0]["message"]["tool_calls"] = [{"function": call} for call in ending.calls]
        if ending.reason:
            counts = {"prompt_eval_count": 10, "eval_count": 5}
            frames.append({"message": {"role": "assistant"}, "done": True, "done_reason": ending.reason, **counts})
        self._send("".join(json.dumps({"model": "m", **frame}) + "\n" for frame in frames))

    def _openai(self, ending, body, path):
        head = {"id": uuid.uuid4().hex, "model": "m", "created": 0, "object": "chat.completion"}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15} | ending.usage
        tools = {"refusal": ending.refusal} if ending.refusal else {}
        for number, call in enumerate(ending.calls):
            function = {"name": call["name"], "arguments": _written(call["arguments"])}
            written = {"index": number, "id": f"c{number}", "type": "function", "function": function}
            tools.setdefault("tool_calls", []).append(written)
        if not (body.get("stream") or path.endswith("_stream")):
            message = {"role": "assistant", "content": ending.text, **tools}
            choice = {"index": 0, "message": message, "finish_reason": ending.reason}
            return self._send(json.dumps({**head, "choices": [choice], "usage": usage}))
        first, second = _halves(ending.text)
        deltas = [{"role": "assistant", "content": first, **tools}, {"content": second}]
        frames = [{**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        if ending.reason:
            last = {"index": 0, "delta": {"content": ""}, "finish_reason": ending.reason}
            frames.append({**head, "choices": [last], "usage": usage})
        return self._send("".join(f"data: {json.dumps(frame)}\n\n" for frame in frames), kind="text/event-stream")

    def _anthropic(self, ending, body):
        blocks = [{"type": "text", "text": ending.text}] if ending.text else []
        for number, call in enumerate(ending.calls):
            blocks.append({"type": "tool_use", "id": f"c{number}", "name": call["name"], "input": call["arguments"]})
        reason = {"stop": "end_turn", "length": "max_tokens"}.get(ending.reason, ending.reason)
        finish = {"stop_reason": "refusal" if ending.refusal else reason, "stop_sequence": None}
        usage = {"input_tokens": 10, "output_tokens": 5}
        message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": "m", "usage": usage}
        if not body.get("stream"):
            return self._send(json.dumps({**message, "content": blocks, **finish}))
        events = [("message_start", {"message": {**message, "content": []}})]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": _written(block["input"])}
            events.append(("content_block_start", {"index": index, "content_block": start}))
            events.append(("content_block_delta", {"index": index, "delta": delta}))
            events.append(("content_block_stop", {"index": index}))
        if ending.reason:
            events += [("message_delta", {"delta": finish, "usage": usage}), ("message_stop", {})]
        frames = (f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)
        return self._send("".join(frames), kind="text/event-stream")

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


def _written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
