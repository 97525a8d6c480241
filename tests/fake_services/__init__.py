"""Veza, a ServiceNow-style table API and BeyondTrust Password Safe on one loopback port."""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path


class FakeServices:
    """The services in a process of their own. `flags` are those of `__main__.py`."""

    def __init__(self, folder, *flags, tls=False):
        self.saved = Path(folder).resolve() / "saved"
        self.certificate = self.saved.with_name("cert.pem")
        flags = [*flags, "--save-dir", self.saved]
        flags += ["--tls", self.certificate.parent] if tls else []
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, *map(str, flags)],
            cwd=Path(__file__).parent.parent,
            stdout=subprocess.PIPE,
        )
        self.port = int(self.process.stdout.readline())
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        # What a run needs in order to push here.
        self.env = {"VEZA_URL": self.url, "VEZA_API_KEY": "veza-key"}
        if tls:
            self.env["REQUESTS_CA_BUNDLE"] = str(self.certificate)

    def stats(self):
        """Requests per route, faults, token grants, providers, pushes and open vault state."""
        with urllib.request.urlopen(f"http://{self.host}/_stats") as answer:
            return json.load(answer)

    def payloads(self):
        """The JSON payloads that Veza accepted, in order."""
        return [json.loads(path.read_bytes()) for path in sorted(self.saved.glob("*.json"))]

    def stop(self):
        self.process.kill()
        self.process.communicate()
