"""The loopback servers that a working agent talks to beside its model."""

import os
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def git_handler(root):
    """Serves the repositories under `root` with real `git http-backend`."""

    class GitHandler(QuietHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(root), **request}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen(["git", "http-backend"], env=env, **pipes) as git:
                git.stdin.write(self.read_body())
                git.stdin.close()
                self.wfile.write(b"HTTP/1.0 200 OK\r\n")
                while chunk := git.stdout.read1(1 << 20):
                    self.wfile.write(chunk)
            self.close_connection = True

        do_POST = do_GET

    return GitHandler


def make_repository(folder, content):
    """A repository with one file, which is stored and sent uncompressed."""
    folder.mkdir()
    (folder / "file").write_bytes(content)
    steps = ["init -q", "config core.compression 0", "config core.bigFileThreshold 1m", "add file"]
    for step in [*steps, "-c user.name=test -c user.email=test@host.test commit -qm file"]:
        subprocess.run(["git", *step.split()], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)


def self_signed(folder, name):
    """The path of a new certificate for 127.0.0.1. Its key is beside it, with the suffix .key."""
    certificate = folder / f"{name}.pem"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    files = ["-keyout", certificate.with_suffix(".key"), "-out", certificate]
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names, *files], check=True, capture_output=True)
    return certificate


@contextmanager
def serving(handler, certificate=None, client_ca=None):
    """The server's URL. `handler` is an HTTP handler or any of `socketserver`."""
    is_http = issubclass(handler, BaseHTTPRequestHandler)
    kind = ThreadingHTTPServer if is_http else socketserver.ThreadingTCPServer
    traits = {"request_queue_size": 128, "daemon_threads": True, "handle_error": lambda *_: None}
    with type("Server", (kind,), traits)(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            if client_ca:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(client_ca)
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
