"""110,000 events; two optional keys first appear after row 100,000.

Writes input.jsonl and expected.jsonl into the current directory.
"""

import json

with (
    open("input.jsonl", "w", encoding="utf-8", newline="") as source,
    open("expected.jsonl", "w", encoding="utf-8", newline="") as expected,
):
    for i in range(1, 110_001):
        row = {"id": i, "device": {"os": "linux"}}
        if i > 100_000 and i % 7 == 0:
            row["coupon"] = f"C-{i}"
        if i > 105_000 and i % 11 == 0:
            row["device"]["model"] = "kiosk"
        line = json.dumps(row) + "\n"
        source.write(line)
        expected.write(line)
