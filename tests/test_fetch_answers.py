"""Odd answers of a paged API never pass for its end."""

import http.server
import json
import threading
from urllib.parse import parse_qsl, urlsplit

import pytest


@pytest.fixture
def fetch(project):
    """Fetches from a server whose `answer(query)` gives a status, a body and headers."""

    def run(answer, options, status=0):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                code, body, headers = answer(dict(parse_qsl(urlsplit(self.path).query)))
                self.send_response(code)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_POST = do_GET

        with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            options += f", base_url: 'http://127.0.0.1:{server.server_port}', path: /rows"
            hook = f"{{name: concurrent_fetch, options: {{{options}, results_path: data}}}}"
            pipeline = f"""
            sources: {{api: {{common_hooks: [{hook}]}}}}
            sinks: {{out: {{input: api, path: out.jsonl}}}}
            """
            try:
                return project.run(pipeline, status=status).stderr
            finally:
                server.shutdown()

    return run


def page(query):
    start = int(query["offset"])
    return {"data": [{"id": number} for number in range(start, min(start + 2, 7))]}


def test_only_a_links_relation_counts(project, fetch):
    link = {"Link": '</rows?sort=first_name>; rel="self"'}
    fetch(lambda query: (200, page(query), link), "page_size: 2")
    assert len(project.rows()) == 7


@pytest.mark.parametrize("gap", [(404, {}, {}), (200, {"ok": False}, {})])
def test_rows_after_a_missing_page_fail(fetch, gap):
    def answer(query):
        return gap if query["offset"] == "2" else (200, page(query), {})

    assert "rows follow it" in fetch(answer, "page_size: 2", status=1)


def test_listed_errors_fail(fetch):
    failed = {"data": None, "errors": [{"message": "too costly"}]}
    error = fetch(lambda _: (200, failed, {}), "pagination: cursor, retries: 0", status=1)
    assert "too costly" in error


def test_a_next_page_under_another_key_is_pointed_out(fetch):
    body = {"data": [{"id": 1}], "meta": {"nextCursor": "b"}}
    assert "`meta.nextCursor`" in fetch(lambda _: (200, body, {}), "pagination: cursor")
    assert "no URL" in fetch(lambda _: (200, body, {}), "pagination: link, next_path: meta", 1)


def test_a_secret_that_the_server_quotes_is_hidden(fetch):
    options = "body: {key: swordfish}, auth: {type: basic, username: al, password: hunter2x}"
    error = fetch(lambda _: (400, "bad swordfish and hunter2x", {}), options, status=1)
    assert "bad *** and ***" in error
