"""Prints reference.md: headrace schema | python docs/make_reference.py > docs/reference.md."""

import json
import sys
from typing import Any

Schema = dict[str, Any]


def links(schema: object, tables: Schema, definitions: Schema) -> list[str]:
    """The tables that describe a value, through any definitions that have none of their own."""
    if isinstance(schema, list):
        return [name for item in schema for name in links(item, tables, definitions)]
    if not isinstance(schema, dict):
        return []
    name = str(schema.get("$ref", "")).rpartition("/")[2]
    if name in tables:
        return [name]
    others = {key: value for key, value in definitions.items() if key != name}
    return links([definitions.get(name), *schema.values()], tables, others)


def choices(schema: Schema, definitions: Schema) -> list[str]:
    named = definitions.get(str(schema.get("$ref", "")).rpartition("/")[2], {})
    if "properties" in named or "items" in schema:
        return []
    nested = [*schema.get("anyOf", []), *named.get("anyOf", [])]
    flat = [*schema.get("examples", []), *named.get("examples", [])]
    return flat + [choice for each in nested for choice in each.get("examples", [])]


def main() -> None:
    pipeline = json.load(sys.stdin)
    definitions = pipeline["$defs"]
    tables = {"Pipeline": pipeline}
    tables |= {name: each for name, each in sorted(definitions.items()) if "properties" in each}
    print("# YAML reference\n\nGenerated from `headrace schema` by `make_reference.py`.")
    for name, table in tables.items():
        print(f"\n## {name}\n\n| Key | Meaning |\n|---|---|")
        for key, value in table["properties"].items():
            parts = [value.get("description", "").replace("\n", " ").replace("|", "\\|")]
            if values := choices(value, definitions):
                parts.append(f"Values: `{'`, `'.join(values)}`.")
            seen = dict.fromkeys(links(value, tables, definitions))
            parts += [f"See [{each}](#{each.lower()})." for each in seen]
            required = " (required)" if key in table.get("required", ()) else ""
            print(f"| `{key}`{required} | {' '.join(filter(None, parts))} |")


if __name__ == "__main__":
    main()
