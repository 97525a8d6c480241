"""About 12 MB of tickets; most line breaks lie inside quoted cells.

Writes input.csv and expected.jsonl into the current directory.
"""

import json

with (
    open("input.csv", "w", encoding="utf-8", newline="") as source,
    open("expected.jsonl", "w", encoding="utf-8", newline="") as expected,
):
    source.write("id,body,state\n")
    for i in range(1, 60_001):
        # Each inner line has three fields, so it passes for a row of its own.
        lines = [f"{i + k},pasted line {k} café,open" for k in range(2 + i % 9)]
        body = ("\r\n" if i % 3 == 0 else "\n").join(lines)
        if i % 1000 == 0:
            body += '\nthey said "fine"\n'
        state = "open" if i % 2 else "closed"
        quoted = body.replace('"', '""')
        source.write(f'{i},"{quoted}",{state}\n')
        expected.write(json.dumps({"id": i, "body": body, "state": state}) + "\n")
