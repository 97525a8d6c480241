"""Runs the fake services on a loopback port, whose number is the first line on stdout.

PYTHONPATH=tests python -m fake_services --users 230 --save-dir out --fault 429:every=5
"""

import argparse
import contextlib
import re
from pathlib import Path

from .server import Server


def parse_fault(text: str) -> tuple[str, str, int]:
    match = re.fullmatch(
        r"(429|500|503|drop|cut|cancel|error|html):(every(?==[1-9])|at|once)=(\d+)", text
    )
    if not match:
        raise argparse.ArgumentTypeError("expected KIND:WHEN, such as 429:every=5")
    return match[1], match[2], int(match[3])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    for flag, default, text in (
        ("--port", 0, "port to bind, 0 for a free one"),
        ("--users", 230, "rows in sys_user"),
        ("--groups", 12, "rows in sys_user_group"),
        ("--members", 460, "rows in sys_user_grmember"),
        ("--latency-ms", 0, "delay of each table request"),
        ("--max-page", 10_000, "silent cap on page size"),
        ("--token-uses", 10**9, "requests an OAuth token is good for"),
        ("--token-ttl", 1799, "token life, seconds"),
        ("--retry-after", 1, "Retry-After, seconds"),
    ):
        add(flag, type=int, default=default, metavar="N", help=f"{text} (default {default})")
    for flag, text in (
        ("--no-count", "never report a total"),
        ("--no-link", "no Link header on /api/now"),
        (
            "--unstable-order",
            "without ORDERBY in sysparm_query, pages after the first slip by one row",
        ),
        ("--no-validate", "accept any Veza payload unparsed (benchmarks)"),
        ("--verbose", "log requests to stderr"),
        ("--bare-secret", "release the credential as bare text, not a JSON string"),
    ):
        add(flag, action="store_true", help=text)
    add(
        "--tls",
        type=Path,
        metavar="DIR",
        help="also serve HTTPS; runs openssl if DIR has no cert.pem and key.pem",
    )
    add(
        "--save-dir",
        type=Path,
        metavar="DIR",
        help="write accepted payloads here as 001.json, 002.csv, ...",
    )
    add(
        "--client-auth",
        choices=("any", "basic", "body"),
        default="any",
        help="where OAuth credentials may be",
    )
    add(
        "--fault",
        type=parse_fault,
        action="append",
        default=[],
        metavar="KIND:WHEN",
        help="see tables.py",
    )
    add("--fault-table", metavar="TABLE", help="apply --fault to this table only")
    add(
        "--hide",
        type=lambda s: range(*map(int, s.split(":"))),
        default=range(0),
        metavar="FROM:TO[:STEP]",
        help="sys_user rows that an ACL removes after paging; the total still counts them",
    )
    add(
        "--push-fault",
        type=int,
        nargs=2,
        default=(0, 0),
        metavar=("STATUS", "N"),
        help="fail the first N push calls",
    )
    add(
        "--warn",
        action="append",
        default=[],
        metavar="TEXT",
        help="warning returned with each accepted push",
    )
    args = parser.parse_args()
    if args.groups < 1 or (args.members and args.users < 1):
        parser.error("--groups must be at least 1, and --members needs --users")
    if args.save_dir:
        args.save_dir.mkdir(parents=True, exist_ok=True)
    with Server(args) as server:
        print(server.server_port, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
