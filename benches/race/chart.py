"""Draws docs/races.svg from the table of races in docs/benchmarks.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs"
ROW = r"^\| `(\w+)` \| ([\w -]+) \|[^|]+\|[^|]+\| ([\d.]+)x \|"


def main() -> None:
    rows = re.findall(ROW, (DOCS / "benchmarks.md").read_text(), re.MULTILINE)
    labels = [f"{race}: {peer}" for race, peer, _ in reversed(rows)]
    ratios = [float(ratio) for _, _, ratio in reversed(rows)]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "races", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7, 0.24 * len(rows) + 0.8), layout="constrained")
    colours = ["#2b6cb0" if ratio >= 1 else "#c53030" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:g}x" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlabel="The peer's time over headrace's", xlim=(0.35, 2 * max(ratios)))
    axes.set_xticks([1, 10, 100], ["1x", "10x", "100x"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "races.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
