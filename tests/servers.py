"""Real servers on free loopback ports, for as long as a `with` block lasts."""

import contextlib
import glob
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import psycopg
import pymysql
import pytest
from conftest import ROOT

PLACES = [*glob.glob("/usr/lib/postgresql/*/bin"), "/usr/sbin", str(ROOT / ".venv/conda/bin")]


def program(name):
    """Skips the test if the program is missing, except in CI."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *PLACES]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"`{name}` is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(ready, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError, psycopg.OperationalError, pymysql.OperationalError):
            if result := ready():
                return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@contextlib.contextmanager
def serving(command, **options):
    with subprocess.Popen([*map(str, command)], **options) as process:
        try:
            yield process
        finally:
            process.send_signal(3 if "postgres" in str(command[0]) else 9)


@contextlib.contextmanager
def scratch():
    """A folder, and options to run in it as someone whom databases accept: they refuse root."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {"cwd": folder}
        if os.getuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        yield Path(folder), options


@contextlib.contextmanager
def postgres():
    """Gives the URL and the certificate of a server that offers TLS."""
    with scratch() as (folder, options):
        setup = [
            [program("initdb"), "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "-N"],
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext "
            "subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE "
            "-keyout data/server.key -out data/server.crt".split(),
        ]
        for command in setup:
            subprocess.run(command, check=True, capture_output=True, **options)
        port = free_port()
        flags = ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder, "-l"]
        with serving([program("postgres"), *flags], **options):
            url = f"postgresql://tester:hunter2secret@127.0.0.1:{port}/postgres"
            wait_until(lambda: psycopg.connect(url)).close()
            yield url, folder / "data/server.crt"


@contextlib.contextmanager
def mariadb():
    """Gives the port of a server whose `root` needs no password."""
    with scratch() as (folder, options):
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        install = [
            program("mariadb-install-db"),
            *common,
            "--auth-root-authentication-method=normal",
        ]
        subprocess.run(install, check=True, capture_output=True, **options)
        port = free_port()
        flags = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        with serving([program("mariadbd"), *common, *flags], **options):
            wait_until(lambda: pymysql.connect(host="127.0.0.1", port=port, user="root")).close()
            yield port


@contextlib.contextmanager
def minio():
    """Gives the variables that reach an S3 server with the bucket `lake`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lake").mkdir()
        port, keys = free_port(), {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": "tester-key"}
        env = os.environ | keys | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": folder}
        command = [program("minio"), "server", "--address", f"127.0.0.1:{port}", folder]
        with serving(command, env=env):
            wait_until(lambda: socket.create_connection(("127.0.0.1", port))).close()
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ALLOW_HTTP": "true",
                "AWS_REGION": "us-east-1",
                "AWS_ACCESS_KEY_ID": "tester",
                "AWS_SECRET_ACCESS_KEY": "tester-key",
            }


@contextlib.contextmanager
def cluster(command, port):
    """Its workers are in its process group, and end with it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {
            "cwd": folder,
            "env": os.environ | {"RAY_TMPDIR": folder},
            "start_new_session": True,
        }
        with serving([sys.executable, *command], **options) as process:
            try:
                wait_until(lambda: socket.create_connection(("127.0.0.1", port))).close()
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def dask():
    """Gives the address of a cluster with two workers."""
    port = free_port()
    start = f"""import distributed, time
cluster = distributed.LocalCluster(
    host="127.0.0.1", scheduler_port={port}, n_workers=2, threads_per_worker=1,
    dashboard_address=None, scheduler_kwargs=dict(dashboard=False, dashboard_address="127.0.0.1:0"))
time.sleep(3600)"""
    with cluster(["-c", start], port):
        yield f"dask://127.0.0.1:{port}"


@contextlib.contextmanager
def ray():
    """Gives the address of a cluster with two CPUs."""
    port = free_port()
    flags = f"""start --head --block --node-ip-address 127.0.0.1 --port {free_port()} --num-cpus 2
    --ray-client-server-port {port} --include-dashboard false --disable-usage-stats"""
    env = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or 127.0.0.1 stands for the outer address.
        "GRPC_ENABLE_FORK_SUPPORT": "0",  # Or the head's forks crash now and then.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
    }
    with patch.dict(os.environ, env), cluster(["-m", "ray.scripts.scripts", *flags.split()], port):
        yield f"ray://127.0.0.1:{port}"
