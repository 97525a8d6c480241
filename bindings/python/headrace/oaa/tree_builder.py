"""Nests the rows of a table under their parents."""

from typing import Any

import petl

from headrace.oaa.modules.lazy_dicts import lazy_dict_table


def build_tree(
    table: Any, id_field: str, parent_id_field: str, sub_fieldname: str = "sub_resources"
) -> Any:
    """A table of the rows that have no parent, each with a list of its children as dicts."""
    rows = [{**row, sub_fieldname: []} for row in petl.dicts(table)]
    by_id = {row[id_field]: row for row in rows}
    roots: list[dict[str, Any]] = []
    for row in rows:
        parent = by_id.get(row[parent_id_field])
        (roots if parent is None or parent is row else parent[sub_fieldname]).append(row)
    reached = list(roots)
    for row in reached:
        reached.extend(row[sub_fieldname])
    if len(reached) < len(rows):
        raise ValueError(f"{len(rows) - len(reached)} rows are in or under a cycle of parents")
    return lazy_dict_table(roots)
