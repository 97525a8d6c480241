# Run by lookup.rs, which registers the hook.
sources:
  orders:
    path: ../quickstart/orders.csv
    hooks:
      - name: add_region
        options: {database: out/crm.db}
sinks:
  out: {input: orders, path: out/regions.jsonl}
  unknown: {input: orders.rejects, path: out/unknown.jsonl}
