"""Input past a limit is refused by name, in a process that cannot have a gigabyte."""

import gzip
import http.server
import resource
import subprocess
import threading

import pytest

MEGABYTE = gzip.compress(b"x" * 2**20)
SINK = "sinks: {out: {input: rows, path: out.jsonl}}"


def endless(start):
    """Two gigabytes of one value, as gzip."""
    return gzip.compress(start) + MEGABYTE * 2000


def derive(expression):
    return f'path: in.csv, stream_transforms: [{{derive: {{x: "{expression}"}}}}]'


def refusal(project, pipeline, status):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))

    project.write("pipeline.yaml", pipeline)
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": cap}
    with project.start("run", "pipeline.yaml", "--threads", 2, **options) as run:
        error = run.stderr.read()
    assert run.returncode == status and not (project / "out.jsonl").exists(), error[:2000]
    return error


FILES = {
    "cell.csv.gz": (endless(b"a,b\n1,"), "128 MB"),
    "quoted.csv.gz": (endless(b'a,b\n1,"'), "128 MB"),
    "record.jsonl.gz": (endless(b'{"a": "'), "128 MB"),
    "record.json.gz": (endless(b'[{"a": "'), "128 MB"),
    "wide.csv": (",".join(f"c{n}" for n in range(20_000)) + "\n", "10000"),
    "wide.jsonl": ("{" + ",".join(f'"c{n}": 1' for n in range(20_000)) + "}", "10000"),
    "deep.jsonl": ('{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "128"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file(project, name):
    content, limit = FILES[name]
    project.write(name, content)
    error = refusal(project, f"sources: {{rows: {{path: {name}}}}}\n{SINK}", 1)
    assert name in error and limit in error


DOUBLING = ", ".join(f"x{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))
SOURCES = {
    "nesting": ("path: in.csv, x: " + "[" * 100 + "]" * 100, 2, "64"),
    "far deeper nesting": ("path: in.csv, x: " + "[" * 5000 + "]" * 5000, 2, "pipeline.yaml:1"),
    "aliases": (f"path: in.csv, x0: &a0 [1, 1], {DOUBLING}", 2, "500000"),
    "includes": ("path: in.csv, x: !include 0.yaml", 2, "10000"),
    "long text": (derive("range(99999) | join(range(99999) | join)"), 1, "128 MB"),
    "wide field": (derive("'{:>2000000000}'.format(row.a)"), 1, "1000000"),
    "wide indent": (derive("{'a': 1} | tojson(indent=2000000000)"), 1, "1000000"),
    "many steps": (derive("row.a | batch(1000000000, 'x') | list"), 1, "10000000 steps"),
}


@pytest.mark.parametrize(("source", "status", "limit"), SOURCES.values(), ids=SOURCES)
def test_a_pipeline(project, source, status, limit):
    project.write("in.csv", "a\ntext\n")
    for level in range(25):
        project.write(f"{level}.yaml", f"- !include {level + 1}.yaml\n" * 2 if level < 24 else "1")
    assert limit in refusal(project, f"sources: {{rows: {{{source}}}}}\n{SINK}", status)


class Flood(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        try:
            while True:
                self.wfile.write(b" " * 2**20)
        except OSError:
            pass


def test_a_response(project):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Flood) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        pipeline = f"""
        connections:
          api:
            connection_type: custom
            uri: http://127.0.0.1:{server.server_port}
            common_hooks: [{{name: concurrent_fetch, options: {{path: /rows}}}}]
        sources: {{rows: {{connection: api}}}}
        {SINK}
        """
        assert "512 MB" in refusal(project, pipeline, 1)
        server.shutdown()
