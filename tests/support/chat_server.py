"""A stand-in for a language model's server, on 127.0.0.1."""

import contextlib
import json
import re
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Answer(NamedTuple):
    text: str | None = None
    finish_reason: str = "stop"
    usage: bool | dict = True
    delay: float = 0.0
    status: int = 200
    reasoning: str | None = None
    headers: tuple = ()
    body: bytes | None = None  # in place of a chat completion


def legal_moves(messages):
    return re.search(r"Legal moves: (.*)\.", messages[-1]["content"])[1].split(", ")


def legal_move(messages):
    """It depends only on the prompt."""
    moves = legal_moves(messages)
    return f"Move: {moves[zlib.crc32(messages[-1]['content'].encode()) % len(moves)]}"


def tokens_in(messages):
    """Never near a power of two, which the agent takes for a sign of a prompt that was cut."""
    return sum(len(message["content"]) for message in messages) // 48 * 16 + 8


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer_to(request, self.headers["Authorization"])
        body = answer.body or json.dumps(_body(answer, request["messages"])).encode()
        with contextlib.suppress(OSError):  # the client may have given up
            self.send_response(answer.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            for header in (("Retry-After-Ms", "1"), *answer.headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _body(answer, messages):
    if answer.status != 200:
        return {"error": {"message": answer.text or "the stand-in fails"}}
    message = {"role": "assistant", "content": answer.text, "reasoning": answer.reasoning}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": answer.finish_reason}]}
    if answer.usage is True:
        return body | {"usage": {"prompt_tokens": tokens_in(messages), "completion_tokens": 5}}
    return body | {"usage": answer.usage} if answer.usage else body


class ChatServer(ThreadingHTTPServer):
    """`answer(messages)` gives a text, None for null content, an HTTP status, or an `Answer`."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, answer=None, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.delay = answer or legal_move, delay
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"chat@model=stand-in,base_url={self.url}"
        self.requests, self.authorizations = [], set()
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # from a client that was killed
            super().handle_error(request, address)

    def answer_to(self, request, authorization):
        with self._lock:
            self.requests.append(request)
            self.authorizations.add(authorization)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self.answer(request["messages"])
            if not isinstance(answer, Answer):
                answer = Answer(status=answer) if isinstance(answer, int) else Answer(answer)
            time.sleep(self.delay + answer.delay)
            return answer
        finally:
            with self._lock:
                self._at_once -= 1
