"""Prints the seconds that job.py's hook takes with no engine around it: floor.py headrace."""

import csv
import itertools
import os
import time

from job import Pseudonymise

seconds, hook = 0.0, Pseudonymise()
with open(os.environ["DATA"] + "/orders.csv", newline="", encoding="utf-8") as file:
    rows = csv.DictReader(file)
    while entries := [{"raw_data": row} for row in itertools.islice(rows, 1000)]:
        start = time.perf_counter()
        hook.execute(entries, {})
        seconds += time.perf_counter() - start
print(seconds)
