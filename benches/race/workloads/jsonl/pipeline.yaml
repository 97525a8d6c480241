sources:
  orders:
    path: ${DATA}/orders.jsonl
    schema:
      ordered_at: timestamp
sinks:
  out:
    input: orders
    path: ${OUT}
    compression: snappy
