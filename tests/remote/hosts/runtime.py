"""What the stand-ins for the kubelet and the Docker daemon share: a container's log, and a streaming reply."""

import json
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from itertools import starmap
from urllib.parse import parse_qsl, urlsplit


def stamp(seconds, nanoseconds=True):
    moment = datetime.fromtimestamp(seconds, UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}000Z" if nanoseconds else f"{moment:%Y-%m-%dT%H:%M:%S}Z"


class Break(ConnectionError):
    pass


class Run:
    """The lines of one run of a container, as (time, stream, text)."""

    def __init__(self, started=None):
        self.lines, self.started = [], started or time.time()
        self.ended = self.code = self.reason = None
        self.changed = threading.Condition()
        self.breaks = 0

    def say(self, *texts, at=None, stream=1, end="\n"):
        with self.changed:
            at = at or time.time()
            self.lines += [(at, stream, text + end) for text in texts]
            self.changed.notify_all()

    def end(self, code=0, reason=None, at=None):
        with self.changed:
            self.ended, self.code, self.reason = at or time.time(), code, reason
            self.changed.notify_all()

    def break_streams(self):
        with self.changed:
            self.breaks += 1
            self.changed.notify_all()

    def batches(self, since, follow):
        """Stamped lines as they come. A break raises `Break`, with the line that is then cut short."""
        sent, breaks = 0, self.breaks
        while True:
            with self.changed:
                self.changed.wait_for(
                    lambda n=sent: not follow or len(self.lines) > n or self.ended or self.breaks > breaks
                )
                fresh, sent, is_over = self.lines[sent:], len(self.lines), self.ended or not follow
            lines = [(stream, f"{stamp(at)} {text}".encode()) for at, stream, text in fresh if at >= since]
            if self.breaks > breaks:
                raise Break(lines[:1])
            yield lines
            if is_over:
                return


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.requests.append((self.command, self.path))
        try:
            self.answer(url.path.strip("/").split("/"), dict(parse_qsl(url.query)))
        except OSError:
            self.close_connection = True

    do_HEAD = do_POST = do_DELETE = do_GET

    def reply(self, status, body, kind="application/json", **headers):
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def stream_lines(self, batches, encode):
        def blocks():
            try:
                yield from (b"".join(starmap(encode, batch)) for batch in batches)
            except Break as error:
                yield b"".join(starmap(encode, error.args[0]))[:-4]
                raise

        self.stream(blocks())

    def stream(self, blocks, kind="text/plain"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for block in filter(None, blocks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(block), block))
        self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass
