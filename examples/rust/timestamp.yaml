# Run by timestamp.rs, which registers the hook.
sources:
  orders:
    path: ../quickstart/orders.csv
    hooks:
      - name: timestamp
        options: {column: processed_at}
sinks:
  out: {input: orders, path: out/stamped.jsonl}
