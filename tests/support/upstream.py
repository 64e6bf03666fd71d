"""An upstream that misbehaves as the request's `x-act` header says."""

import gzip
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIRST = b'data: {"type":"response.output_text.delta","delta":"hello"}\n\n'
LAST = (
    b'data: {"type":"response.completed","response":{"id":"r","output":[],'
    b'"usage":{"input_tokens":12,"output_tokens":3,"total_tokens":15}}}\n\n'
)
BURST = FIRST * 400 + LAST  # more than the proxy reads at once
WHOLE = b'{"id":"r","object":"response","output":[],"note":"hello"}'
SSE = {"Content-Type": "text/event-stream"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        getattr(self, f"act_{self.headers.get('x-act', 'stream')}")()

    do_GET = do_POST

    def act_stream(self):
        self._stream(SSE, FIRST, LAST, b"")

    def act_gated(self, headers=SSE, first=FIRST, last=LAST):
        self._stream(headers, first)
        self.server.gate.acquire(timeout=120)
        self._chunks(last, b"")

    def act_untyped(self):
        self.act_gated({})

    def act_gzip(self):
        packed = gzip.compress(FIRST + LAST, mtime=0)
        self.act_gated(SSE | {"Content-Encoding": "gzip"}, packed[:20], packed[20:])

    def act_stall(self):
        self._stream(SSE, FIRST)
        self.act_silent()

    def act_linger(self):
        self._stream(SSE, FIRST, LAST)
        self.act_silent()

    def act_silent(self):
        self.rfile.read(1)
        self.close_connection = True

    def act_reset(self):
        self._stream(SSE, FIRST)
        self.server.gate.acquire(timeout=120)
        self._reset()

    def act_burst(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # a reset discards what is unsent
        self._stream(SSE, BURST, b"")
        self._reset()

    def _reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def act_json(self):
        self._whole(int(self.headers.get("x-status", 200)), WHOLE)

    def act_empty(self):
        self._whole(302, b"")

    def _whole(self, status, body):
        self._head(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def _stream(self, headers, *chunks):
        self._head(200, headers | {"Transfer-Encoding": "chunked"})
        self._chunks(*chunks)

    def _head(self, status, headers):
        self.send_response(status)
        if key := self.headers.get("x-api-key"):
            headers = headers | {"Set-Cookie": f"id={key[::-1]}; Path=/", "X-Echo": f"you sent {key}"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _chunks(self, *chunks):
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    """A gated stream goes on once `gate` is released."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self.gate = threading.Semaphore(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # hang-ups are the point
