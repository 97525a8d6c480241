"""Serves all the services on one port, over HTTP and, given a certificate, HTTPS as well."""

import argparse
import json
import re
import socket
import ssl
import subprocess
import threading
import time
import zlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .messages import Json, Reply, Request
from .tables import Tables
from .vault import Vault
from .veza import Veza, veza_error

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OSError, EOFError, zlib.error)


class Services:
    """All state. Handlers run under `lock`, which keeps counters and fault schedules exact."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.lock = threading.Lock()
        self.requests: Counter[str] = Counter()
        self.counts = Counter(connections=0, peak_concurrency=0)
        self.services = (Tables(args), Veza(args), Vault(args))

    def dispatch(self, req: Request, path: str) -> Reply:
        if path == "/_stats":
            return Reply(200, self.stats())
        for service in self.services:
            for methods, pattern, handler in service.routes:
                if req.method in methods.split() and (match := re.fullmatch(pattern, path)):
                    route = re.sub(r"(?<=/)([0-9a-f-]{36}|\d+)\b", "{id}", path)
                    self.requests[f"{req.method} {route}"] += 1
                    try:
                        service.admit(req)
                        return handler(req, *match.groups())
                    except Reply as reply:
                        return reply
                    except MALFORMED as error:
                        return service.malformed(error)
        self.requests[f"unrouted {req.method} {path}"] += 1
        return veza_error(404, "NotFound")

    def stats(self) -> Json:
        stats: Json = {**self.counts, "requests": dict(self.requests)}
        for service in self.services:
            stats |= service.stats()
        return stats


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self) -> None:
        services, active, url = self.server.services, self.server.active, urlsplit(self.path)
        origin = (
            f"http{'s' * isinstance(self.connection, ssl.SSLSocket)}://{self.headers.get('Host')}"
        )
        req = Request(
            self.command,
            origin + url.path,
            dict(parse_qsl(url.query)),
            self.headers,
            self.read_body(),
        )
        active.add(self)
        if url.path.startswith("/api/") and not url.path.startswith("/api/v1/"):
            time.sleep(services.args.latency_ms / 1000)
        with services.lock:
            services.counts["peak_concurrency"] = max(
                services.counts["peak_concurrency"], len(active)
            )
            reply = services.dispatch(req, url.path)
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        active.discard(self)
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.drop else body)
        self.close_connection |= reply.drop

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, format: str, *args: Any) -> None:
        if self.server.services.args.verbose:
            super().log_message(format, *args)


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", args.port), Handler)
        self.services = Services(args)
        self.active: set[Handler] = set()
        self.tls = tls_context(args.tls) if args.tls else None

    def finish_request(self, request: Any, client_address: Any) -> None:
        with self.services.lock:
            self.services.counts["connections"] += 1
        try:
            if self.tls and request.recv(1, socket.MSG_PEEK) == b"\x16":  # a TLS handshake record
                request = self.tls.wrap_socket(request, server_side=True)
            with request:
                Handler(request, client_address, self)
        except OSError:
            pass  # the client hung up or refused the certificate


def tls_context(folder: Path) -> ssl.SSLContext:
    cert, private_key = folder / "cert.pem", folder / "key.pem"
    if not cert.exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365"
            " -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
            " -addext basicConstraints=critical,CA:FALSE"
        )
        subprocess.run(
            [*command.split(), "-out", cert, "-keyout", private_key],
            check=True,
            capture_output=True,
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, private_key)
    return context
