"""A row hook. An entry that it marks as failed goes to the rejects."""

import headrace


class AddDomain(headrace.BaseHook):
    def execute(self, entries, store):
        for entry in entries:
            row = entry["raw_data"]
            row["domain"] = row["email"].partition("@")[2]
            if not row["domain"]:
                entry["status"] = headrace.EntryStatus.FAILED
                entry["errors"].append({"msg": "no domain", "loc": ["email"]})
        return entries
