"""Measurements that are no race: scenarios.py [NAME...].

Exits 0 if every target is met.
`postgres` needs `psql`, and in $POSTGRES_URL a database in which it may replace `race_orders`.
"""

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import make_data
from measure import CACHE, measure, run_once
from races import HEADRACE, PYTHON, RACES, Command

RUN = [HEADRACE, "run", "pipeline.yaml"]
ORDERS = """drop table if exists race_orders; create table race_orders (order_id bigint,
    customer text, email text, country text, status text, quantity bigint, price float8,
    ordered_at timestamptz, gift boolean, note text)"""


def once(command: Command, folder: str, **env: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and standard output."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        texts = {name: str(value) for name, value in env.items()} | {"OUT": f"{scratch}/out"}
        stdout = Path(scratch, "stdout")
        return *measure(command, folder, texts, stdout), stdout.read_text()


@contextlib.contextmanager
def fake_services(flags: str) -> Iterator[str]:
    command, tests = [PYTHON, "-m", "fake_services", *flags.split()], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=tests / "tests", stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(next(iter(server.stdout or ())))}"
        finally:
            server.kill()


def fetch() -> bool:
    with fake_services("--users 20000 --latency-ms 400") as url:
        laps = [once(RUN, "fetch", VEZA_URL=url, PAGE_SIZE=100)[0] for _ in range(3)]
    ratio = statistics.median(laps) / (11 * 0.4)
    print(f"fetch: {statistics.median(laps):.2f} s, {ratio:.2f}x 11 round trips (at most 1.15x)")
    return ratio <= 1.15


def spill() -> bool:
    peaks = []
    for rows in (200_000, 2_000_000):
        with fake_services(f"--users {rows}") as url:
            peaks.append(once(RUN, "fetch", VEZA_URL=url, PAGE_SIZE=1000, SPILL="true")[1])
    print(f"spill: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB for ten times the rows (at most 1.5x)")
    return peaks[1] <= 1.5 * peaks[0]


def push() -> bool:
    data = make_data.ensure(CACHE, "identities", 2_000_000)
    with fake_services("--no-validate") as url:
        seconds, peak, _ = once(RUN, "push", DATA=data, VEZA_URL=url, VEZA_API_KEY="veza-key")
    print(f"push: {seconds:.1f} s, {peak:.0f} MB (at most 1000)")
    return peak <= 1000


def postgres() -> bool:
    data = make_data.ensure(CACHE, "orders", 1_000_000)
    psql = ["psql", os.environ["POSTGRES_URL"], "--quiet", "--command"]
    commands = {
        "load": [HEADRACE, "run", "load.yaml"],
        "psql": [*psql, f"\\copy race_orders from '{data}/orders.csv' csv header"],
        "dump": [HEADRACE, "run", "dump.yaml"],
        "connectorx": [PYTHON, "peer.py"],
    }
    laps: dict[str, list[tuple[float, float, str]]] = {who: [] for who in commands}
    for who, command in list(commands.items()) * 3:
        if who in ("load", "psql"):
            subprocess.run(
                [*psql, ORDERS, "--command", "checkpoint"], check=True, capture_output=True
            )
        laps[who].append(once(command, "postgres", DATA=data))
    seconds = {who: statistics.median(lap[0] for lap in own) for who, own in laps.items()}
    peak = {who: max(lap[1] for lap in own) for who, own in laps.items()}
    print("postgres:", ", ".join(f"{who} {seconds[who]:.2f} s {peak[who]:.0f} MB" for who in laps))
    return seconds["load"] <= seconds["psql"] and max(peak["load"], peak["dump"]) <= 250


def cluster() -> bool:
    data, ratios = make_data.ensure(CACHE, "orders", 1_000_000), []
    for kind in ("ray", "dask"):
        printed = once([PYTHON, "cluster.py", "headrace", kind], "hook", DATA=data)[2]
        one, unconfined, two = map(float, printed.split()[-3:])
        ratios.append(unconfined / two)
        print(
            f"cluster: two {kind} workers {two:.2f} s; one {unconfined:.2f} s, "
            f"{unconfined / two:.2f}x (target 1.6x); one on one core {one:.2f} s, {one / two:.2f}x"
        )
    return min(ratios) >= 1.6


def floor() -> bool:
    data = make_data.ensure(CACHE, "orders", 1_000_000)
    bare, run = [PYTHON, "floor.py", "headrace"], RACES["hook"].ours
    laps = [
        (float(once(bare, "hook", DATA=data)[2]), once(run, "hook", DATA=data)[0]) for _ in range(5)
    ]
    alone, whole = map(min, zip(*laps, strict=True))
    print(f"floor: the hook alone {alone:.2f} s, the run {whole:.2f} s, {whole / alone:.2f}x")
    return True


def growth() -> bool:
    """Each race at its size and at ten times that. An OAA model is not streamed, so it may grow."""
    met = []
    for (kind, rows), names in itertools.groupby(RACES, lambda n: (RACES[n].data, RACES[n].rows)):
        data = make_data.ensure(CACHE, kind, rows)
        with tempfile.TemporaryDirectory(dir=CACHE) as larger:
            make_data.repeat_tenfold(data, Path(larger))
            for name in names:
                race, turns = RACES[name], (data, data, Path(larger), data)
                _, before, large, after = (run_once(race, race.ours, at, False) for at in turns)
                seconds, peak = (before.seconds + after.seconds) / 2, before.peak_mb
                print(
                    f"growth: {name} {seconds:.2f} s {peak:.0f} MB, tenfold {large.seconds:.2f} s "
                    f"{large.peak_mb:.0f} MB, {large.seconds / seconds:.1f}x the time",
                    flush=True,
                )
                is_flat = kind == "identities" or large.peak_mb <= 1.3 * peak
                met.append(is_flat and large.seconds <= 13 * seconds)
    return all(met)


if __name__ == "__main__":
    scenarios = {f.__name__: f for f in (fetch, spill, push, postgres, cluster, floor, growth)}
    if unknown := set(sys.argv[1:]) - set(scenarios):
        sys.exit(f"no scenario {min(unknown)}; choose from {', '.join(scenarios)}")
    met = [scenarios[name]() for name in sys.argv[1:] or scenarios]
    sys.exit(0 if all(met) else 1)
