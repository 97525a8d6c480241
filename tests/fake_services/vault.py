"""BeyondTrust Password Safe: key bt-key, runas bt-user; system 1, account 2 holds Veza's key."""

import argparse
import json
import re
import uuid

from .messages import Json, Reply, Request, Route
from .veza import VEZA_KEY


class Vault:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.sessions: set[str] = set()
        self.request: int | None = None
        self.last_request = 0
        root = "(?i)/BeyondTrust/api/public/v3"
        self.routes: list[Route] = [
            ("POST", root + "/Auth/SignAppin", self.sign_in),
            ("POST", root + "/Auth/Signout", self.sign_out),
            ("POST", root + "/Requests", self.open_request),
            ("GET", root + r"/Credentials/(\d+)", self.credential),
            ("PUT", root + r"/Requests/(\d+)/Checkin", self.check_in),
        ]

    def admit(self, req: Request) -> None:
        if not req.url.lower().endswith("/signappin") and self.cookie(req) not in self.sessions:
            raise Reply(401, "User not authenticated")

    def malformed(self, error: Exception) -> Reply:
        return Reply(400, repr(error))

    def stats(self) -> Json:
        return {
            "open_vault_sessions": len(self.sessions),
            "open_vault_requests": int(self.request is not None),
        }

    @staticmethod
    def cookie(req: Request) -> str:
        return "".join(re.findall(r"ASP\.NET_SessionId=(\w+)", req.headers.get("Cookie", "")))

    def sign_in(self, req: Request) -> Reply:
        if not re.fullmatch(
            r"PS-Auth key=bt-key; ?runas=bt-user(;.*)?", req.headers.get("Authorization", "")
        ):
            return Reply(401, "Failed to authenticate")
        self.sessions.add(session := uuid.uuid4().hex)
        return Reply(
            200,
            {"UserId": 1, "UserName": "bt-user"},
            {"Set-Cookie": f"ASP.NET_SessionId={session}; path=/"},
        )

    def sign_out(self, req: Request) -> Reply:
        self.sessions.remove(self.cookie(req))
        return Reply(200)

    def open_request(self, req: Request) -> Reply:
        body = {k.lower(): v for k, v in json.loads(req.body).items()}
        if (int(body["systemid"]), int(body["accountid"])) != (1, 2) or int(
            body["durationminutes"]
        ) < 1:
            return Reply(403, "4031 - No access to this account")
        conflict = str(body.get("conflictoption")).lower()
        if self.request and conflict != "renew":
            return (
                Reply(200, self.request)
                if conflict == "reuse"
                else Reply(409, "Conflicting request exists")
            )
        self.request = self.last_request = self.last_request + 1
        return Reply(201, self.request)

    def credential(self, _: Request, request_id: str) -> Reply:
        if int(request_id) != self.request:
            return Reply(404, "No such request")
        return Reply(200, VEZA_KEY.encode() if self.args.bare_secret else VEZA_KEY)

    def check_in(self, _: Request, request_id: str) -> Reply:
        if int(request_id) != self.request:
            return Reply(404, "No such request")
        self.request = None
        return Reply(204)
