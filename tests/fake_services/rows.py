"""The rows of the generated tables."""

import argparse
import functools

CREATED = [f"2024-{i % 12 + 1:02}-{i % 28 + 1:02} 08:{i % 60:02}:00" for i in range(420)]


def sys_id(table: int, row: int) -> str:
    """32 hex digits that sort in row order, with a noisy tail so they compress like real ones."""
    return (
        (table << 124 | row << 96 | (row + table) * 0x9E3779B97F4A7C15F39CC061 % 2**96)
        .to_bytes(16)
        .hex()
    )


def generate(table: str, numbers: list[int], args: argparse.Namespace, links: bool) -> list[str]:
    """The numbered rows as JSON text (formatting is several times faster than json.dumps)."""

    def ref(name: str, target: str) -> str:
        if not links:
            return f'"{target}"'
        link = f"https://instance.example/api/now/table/{name}/{target}"
        return f'{{"link":"{link}","value":"{target}"}}'

    group = functools.cache(lambda n: ref("sys_user_group", sys_id(2, n)))
    if table == "sys_user":
        return [
            f'{{"sys_id":"{sys_id(1, i)}","user_name":"user{i}",'
            f'"name":"{"Zoë" if i % 9 == 4 else "User"} {i}","email":"user{i}@example.com",'
            f'"active":"{"false" if i % 10 == 9 else "true"}",'
            f'"title":"{("Engineer", "Analyst", "Manager", "")[i % 4]}",'
            f'"sys_created_on":"{CREATED[i % 420]}","u_primary_group":{group(i % args.groups)}}}'
            for i in numbers
        ]
    if table == "sys_user_group":
        return [
            f'{{"sys_id":"{sys_id(2, i)}","name":"Group {i}",'
            f'"description":"Team {i}","active":"true"}}'
            for i in numbers
        ]
    # No pair of user and group comes twice.
    return [
        f'{{"sys_id":"{sys_id(3, i)}","user":{ref("sys_user", sys_id(1, i % args.users))},'
        f'"group":{group(sum(divmod(i, args.users)) % args.groups)}}}'
        for i in numbers
    ]
