"""Veza's API for custom providers. Every call needs `Bearer veza-key`."""

import argparse
import base64
import gzip
import json
import re
import time
import uuid

from .messages import Json, Reply, Request, Route
from .payload_rules import check_payload

VEZA_KEY = "veza-key"
TEMPLATES = (
    "application",
    "identity_provider",
    "hris",
    "principal",
    "secret_store",
    "entity_enrichment",
)
NAME = re.compile(r"""[ @#$%&*:()!,a-zA-Z0-9_'"=.-]+""")


def veza_error(status: int, code: str, *violations: tuple[str, str]) -> Reply:
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.BadRequest",
            "field_violations": [{"field": f, "description": d} for f, d in violations],
        }
    ]
    return Reply(
        status,
        {
            "code": code,
            "message": "Invalid Arguments" if violations else code,
            "request_id": uuid.uuid4().hex,
            "details": details if violations else [],
            "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        },
    )


def invalid(*violations: tuple[str, str]) -> Reply:
    return veza_error(400, "InvalidArgument", *violations)


class Veza:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.providers: dict[str, Json] = {}
        self.sources: dict[str, dict[str, Json]] = {}
        self.uploads: dict[str, dict[int, bytes]] = {}
        self.pushes: list[Json] = []
        self.refused_pushes = 0
        self.rejected = 0
        root = "/api/v1/providers/custom"
        self.routes: list[Route] = [
            ("GET", root + "/templates", self.templates),
            ("GET POST", root + "(?:/([^/:]+)/datasources)?", self.collection),
            ("GET POST PATCH", root + "/([^/:]+)(?:/datasources/([^/:]+))?(:icon)?", self.item),
            ("POST", root + "/([^/:]+)/datasources/([^/:]+):(push|push_csv|parts)", self.push),
        ]

    def admit(self, req: Request) -> None:
        if req.headers.get("Authorization") != f"Bearer {VEZA_KEY}":
            raise veza_error(401, "Unauthenticated")

    def malformed(self, error: Exception) -> Reply:
        return invalid(("request", repr(error)))

    def stats(self) -> Json:
        return {
            "providers": list(self.providers.values()),
            "data_sources": [s for held in self.sources.values() for s in held.values()],
            "pushes": list(self.pushes),
            "refused_pushes": self.refused_pushes,
            "rejected": self.rejected,
            "open_uploads": len(self.uploads),
        }

    def find(self, provider: str, source: str | None = None) -> Json:
        found = (
            self.sources.get(provider, {}).get(source) if source else self.providers.get(provider)
        )
        if found is None:
            raise veza_error(404, "NotFound")
        return found

    def templates(self, _: Request) -> Reply:
        return Reply(200, {"values": [{"name": name} for name in TEMPLATES]})

    def collection(self, req: Request, provider: str | None) -> Reply:
        store = self.sources[self.find(provider)["id"]] if provider else self.providers
        if req.method == "GET":
            wanted = req.query.get("filter", "").lower()
            found = [v for v in store.values() if wanted in ("", f'name eq "{v["name"]}"'.lower())]
            start = int(req.query.get("page_token") or 0)
            end = start + int(req.query.get("page_size") or 250)
            return Reply(
                200,
                {
                    "values": found[start:end],
                    "has_more": end < len(found),
                    "next_page_token": str(end) if end < len(found) else "",
                },
            )
        item = {**json.loads(req.body), "id": str(uuid.uuid4())}
        if not NAME.fullmatch(item["name"]) or item["name"].lower() in (
            v["name"].lower() for v in store.values()
        ):
            return invalid(("name", "Name has invalid characters or already exists"))
        if not provider and item["custom_template"] not in TEMPLATES:
            return invalid(("custom_template", "Unknown template"))
        store[item["id"]] = item | ({"status": "SUCCESS"} if provider else {"state": "ENABLED"})
        self.sources.setdefault(provider or item["id"], {})
        return Reply(200, {"value": store[item["id"]]})

    def item(self, req: Request, provider: str, source: str | None, icon: str | None) -> Reply:
        item = self.find(provider, source)
        item.update(json.loads(req.body or b"{}"))
        return Reply(200, {} if icon else {"value": item})

    def push(self, req: Request, provider: str, source: str, verb: str) -> Reply:
        names = {
            "provider": self.find(provider)["name"],
            "data_source": self.find(provider, source)["name"],
        }
        if self.refused_pushes < self.args.push_fault[1]:
            self.refused_pushes += 1
            status = self.args.push_fault[0]
            return (
                invalid(("json_data", "Refused on request"))
                if status == 400
                else veza_error(status, "Unavailable")
            )
        body, parts = json.loads(req.body), {}
        if len(body.get("json_data") or body.get("csv_data") or "") > 100_000_000:
            return invalid(("json_data", "Larger than 100 MB"))
        if verb == "push_csv":
            data = base64.b64decode(body["csv_data"], validate=True)
        elif verb == "push" and body.get("compression_type") == "GZIP":
            verb, data = "gzip", gzip.decompress(base64.b64decode(body["json_data"], validate=True))
        elif verb == "push":
            data = body["json_data"].encode()
        elif body["operation"] == "start":
            self.uploads[upload := str(uuid.uuid4())] = {}
            return Reply(200, {"upload_id": upload})
        elif body["operation"] == "upload":
            part = base64.b64decode(body["data"], validate=True)
            self.uploads[body["upload_id"]][int(body["sequence_number"])] = part
            return Reply(200, {})
        else:
            parts = self.uploads.pop(body["upload_id"])
            if body["operation"] != "complete" or sorted(parts) != list(
                range(1, int(body["sequence_count"]) + 1)
            ):
                return invalid(("sequence_count", f"Expected parts 1..n, holding {sorted(parts)}"))
            data = b"".join(parts[n] for n in sorted(parts))
        if (
            verb != "push_csv"
            and not self.args.no_validate
            and (found := list(check_payload(json.loads(data))))
        ):
            self.rejected += 1
            return invalid(*found[:20])
        file = f"{len(self.pushes) + 1:03}.{'csv' if verb == 'push_csv' else 'json'}"
        if self.args.save_dir:
            (self.args.save_dir / file).write_bytes(data)
        self.pushes.append(
            {
                **names,
                "via": verb,
                "parts": len(parts),
                "bytes": len(data),
                "file": file,
                "priority_push": bool(body.get("priority_push")),
            }
        )
        return Reply(200, {"warnings": [{"message": text} for text in self.args.warn]})
