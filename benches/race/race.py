"""Race headrace against its peers, whole process against whole process, and compare the outputs.

    race.py                    every race
    race.py convert -n 5       one race, median of five runs
    race.py convert --scale 4  four times the rows

It needs an environment with requirements.txt and the headrace wheel, which `run` sets up.
$HEADRACE may name a plain binary instead, for the races without a Python hook.
Exits 0 when every output agrees and every target is met.
"""

import argparse
import statistics
import sys
from pathlib import Path

import make_data
from measure import CACHE, Lap, run_once
from races import HEADRACE, RACES, Race

WARM_UP_ROWS = 100


def run_laps(race: Race, rows: int, runs: int) -> dict[str, list[Lap]]:
    """Take turns, so that a slow spell of the machine hits every runner alike."""
    runners = {"headrace": race.ours} | race.peers
    for command in runners.values():
        run_once(race, command, make_data.ensure(CACHE, race.data, WARM_UP_ROWS), check=False)
    data = make_data.ensure(CACHE, race.data, rows)
    laps: dict[str, list[Lap]] = {who: [] for who in runners}
    for lap in range(runs):
        for who, command in runners.items():
            if lap == 0 or who not in race.slow:
                laps[who].append(run_once(race, command, data, check=lap == 0))
    return laps


def run_race(name: str, runs: int, scale: float) -> bool:
    race = RACES[name]
    rows = int(race.rows * scale)
    laps = run_laps(race, rows, runs)
    seconds = {who: statistics.median(lap.seconds for lap in own) for who, own in laps.items()}
    peak = {who: max(lap.peak_mb for lap in own) for who, own in laps.items()}
    for who, own in laps.items():
        print(
            f"  {name:15} {who:15} {rows:>10,} rows {seconds[who]:8.2f} s "
            f"{peak[who]:7.0f} MB peak {own[0].output_mb:7.0f} MB written"
        )
    if len({own[0].digest for own in laps.values()}) > 1:
        print(f"{name}: the outputs differ")
        return False

    ratio = {peer: seconds[peer] / seconds["headrace"] for peer in race.speedup}
    figures = [f"{ratio[peer]:.2f}x {peer} (target {want}x)" for peer, want in race.speedup.items()]
    figures.append(f"{peak['headrace']:.0f} MB (at most {race.peak_mb})")
    met = [ratio[peer] >= want for peer, want in race.speedup.items()]
    met.append(peak["headrace"] <= race.peak_mb)
    for peer, most in race.size.items():
        size = laps["headrace"][0].output_mb / laps[peer][0].output_mb
        figures.append(f"{size:.2f}x the size of {peer}'s file (at most {most}x)")
        met.append(size <= most)
    print(f"{name}: {', '.join(figures)}")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("races", nargs="*", metavar="RACE", help=", ".join(RACES))
    parser.add_argument("-n", "--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the row count")
    args = parser.parse_args()
    if unknown := set(args.races) - set(RACES):
        parser.error(f"no race {min(unknown)}; choose from {', '.join(RACES)}")
    if not Path(HEADRACE).exists():
        sys.exit("headrace is not installed in this environment")
    met = [run_race(name, args.runs, args.scale) for name in args.races or RACES]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
