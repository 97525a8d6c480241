# headrace run examples/python/pipeline.yaml (needs the wheel)
sources:
  orders:
    path: orders.csv
    schema: {quantity: {type: int64, min: 1}}
    hooks:
      - class: cleaning.AddDomain
sinks:
  out: {input: orders, path: out/orders.parquet}
  bad: {input: orders.rejects, path: out/rejects.jsonl}
