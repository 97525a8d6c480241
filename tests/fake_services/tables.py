"""A ServiceNow-style table API with five ways of paging, and its OAuth token endpoint.

POST /oauth_token.do takes client-id and client-secret, in the body or as Basic. The tables
sys_user, sys_user_group and sys_user_grmember are read with its token, with Basic api-user and
api-password, or with Bearer static-token:

    /api/now/table/T?sysparm_limit=&sysparm_offset=    {"result"}, X-Total-Count, Link
    /api/offset/T?limit=&offset=                       {"result", "total"}
    /api/pages/T?per_page=&page=  (from 1)             {"result", "total", "total_pages"}
    /api/cursor/T?limit=&cursor=                       {"result", "next_cursor"}
    /api/link/T?limit=                                 bare array, Link rel="next"

--fault KIND:WHEN spoils table requests. WHEN is every=N (each Nth request), at=ROW (always, for
the page holding ROW) or once=ROW (per table). KIND is one of:

    429, 500, 503  that status; 429 and 503 carry Retry-After
    drop           connection closed half-way through the body
    cut            200, half of the JSON text
    cancel         200, valid JSON: half the rows, a stray "" and an "error" member
    error          200, an "error" member and no rows
    html           200, the page of a hibernating instance
"""

import argparse
import base64
import json
import time
from collections import Counter
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote_plus, urlencode

from .messages import Json, Reply, Request, Route
from .rows import generate

CANCELLED = (
    '"error":{"message":"Transaction cancelled: maximum execution time exceeded","detail":""},'
    '"status":"failure"'
)


def table_error(status: int, message: str, headers: dict[str, str] | None = None) -> Reply:
    return Reply(
        status, {"error": {"message": message, "detail": ""}, "status": "failure"}, headers or {}
    )


class Tables:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.faults: Counter[str] = Counter()
        self.counts = Counter(token_grants=0, table_requests=0)
        self.tokens: dict[str, tuple[float, Iterator[int]]] = {}  # expiry, uses left
        self.spent: set[tuple[str, ...]] = set()
        self.routes: list[Route] = [
            ("GET", r"/api/(now(?:/v2)?/table|offset|pages|cursor|link)/(\w+)", self.table),
            ("POST", r"/oauth_token\.do", self.token),
        ]

    def admit(self, req: Request) -> None:
        if req.method == "GET" and not self.may_read(req):
            self.faults["401"] += 1
            raise table_error(401, "User Not Authenticated")

    def malformed(self, error: Exception) -> Reply:
        return table_error(400, repr(error))

    def stats(self) -> Json:
        return {**self.counts, "faults": dict(self.faults)}

    def token(self, req: Request) -> Reply:
        form = dict(parse_qsl(req.body.decode()))
        ways = {
            "basic": tuple(map(unquote_plus, req.basic())),
            "body": (form.get("client_id"), form.get("client_secret")),
        }
        if ("client-id", "client-secret") not in [
            v for k, v in ways.items() if self.args.client_auth in (k, "any")
        ]:
            return Reply(401, {"error": "invalid_client"})
        if form.get("grant_type") != "client_credentials":
            return Reply(400, {"error": "unsupported_grant_type"})
        self.counts["token_grants"] += 1
        token, ttl = f"token-{self.counts['token_grants']}", self.args.token_ttl
        self.tokens[f"Bearer {token}"] = (
            time.monotonic() + ttl,
            iter(range(self.args.token_uses, 0, -1)),
        )
        return Reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": ttl})

    def may_read(self, req: Request) -> bool:
        header = req.headers.get("Authorization", "")
        if header in self.tokens:
            expiry, uses = self.tokens[header]
            return time.monotonic() < expiry and next(uses, 0) > 0
        return header == "Bearer static-token" or req.basic() == ("api-user", "api-password")

    def fault_for(self, table: str, window: range) -> str:
        self.counts["table_requests"] += 1
        for kind, when, n in self.args.fault if self.args.fault_table in (None, table) else ():
            due = self.counts["table_requests"] % n == 0 if when == "every" else n in window
            if due and (mark := (table, kind, when, str(n))) not in self.spent:
                self.spent.update([mark] if when == "once" else [])
                self.faults[kind] += 1
                return str(kind)
        return ""

    def table(self, req: Request, style: str, table: str) -> Reply:
        args, query, now = self.args, req.query, style.startswith("now")
        total = {
            "sys_user": args.users,
            "sys_user_group": args.groups,
            "sys_user_grmember": args.members,
        }[table]
        size_param = "sysparm_limit" if now else "per_page" if style == "pages" else "limit"
        size = min(int(query.get(size_param, 10_000 if now else 100)), args.max_page)
        offset_param = "sysparm_offset" if now else "offset"
        start = (
            (int(query.get("page", 1)) - 1) * size
            if style == "pages"
            else int(base64.b64decode(query.get("cursor", "")) or 0)
            if style == "cursor"
            else int(query.get(offset_param, 0))
        )
        if size < 1 or start < 0:
            return table_error(400, "Invalid page size or position")
        end = min(start + size, total)
        fault = self.fault_for(table, range(start, start + size))
        if fault.isdigit():
            wait = {} if fault == "500" else {"Retry-After": str(args.retry_after)}
            return table_error(
                int(fault), "Rate limit exceeded" if fault == "429" else "Server error", wait
            )
        if fault == "html":
            return Reply(
                200,
                b'<html><body class="instance-hibernating-page">Instance hibernating</body></html>',
                {"Content-Type": "text/html"},
            )
        shift = int(
            args.unstable_order and start > 0 and "ORDERBY" not in query.get("sysparm_query", "")
        )
        links = now and query.get("sysparm_exclude_reference_link") != "true"
        hidden = args.hide if table == "sys_user" else ()
        rows = generate(
            table, [i - shift for i in range(start, end) if i not in hidden], args, links
        )
        if fields := query.get("sysparm_fields"):
            rows = [
                json.dumps({k: v for k, v in json.loads(r).items() if k in fields.split(",")})
                for r in rows
            ]
        headers: dict[str, str] = {}
        extra: Json = {}
        if not args.no_count and query.get("sysparm_no_count") != "true":
            headers = {"X-Total-Count": str(total)} if now else {}
            extra = {
                "offset": {"total": total},
                "pages": {"total": total, "total_pages": -(-total // size)},
            }.get(style, {})
        if style == "cursor":
            extra = {"next_cursor": base64.b64encode(b"%d" % end).decode() if end < total else None}
        if (style == "link" or (now and not args.no_link)) and total > size:
            marks = {"first": 0, **({"next": end} if end < total else {})}
            headers["Link"] = ",".join(
                f"<{req.url}?{urlencode({**query, size_param: size, offset_param: at})}>"
                f';rel="{rel}"'
                for rel, at in marks.items()
            )
        array = "[" + ",".join([*rows[: len(rows) // 2], '""'] if fault == "cancel" else rows) + "]"
        members = [f'"result":{array}', *(f'"{k}":{json.dumps(v)}' for k, v in extra.items())]
        members = {"cancel": [*members, CANCELLED], "error": [CANCELLED]}.get(fault, members)
        body = (
            array if style == "link" and fault != "error" else "{" + ",".join(members) + "}"
        ).encode()
        return Reply(
            200, body[: len(body) // 2] if fault == "cut" else body, headers, drop=fault == "drop"
        )
