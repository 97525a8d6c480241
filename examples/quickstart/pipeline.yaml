# Checks a CSV of orders, joins it to customers, and writes Parquet, SQLite and the bad rows.
sources:
  orders:
    path: orders.csv
    schema:
      id: {type: int64, required: true}
      quantity: {type: int32, min: 1}
      price: decimal(10,2)
      day: {type: date, format: "%d/%m/%Y"}
  customers:
    path: customers.jsonl
  sales:
    source: orders
    stream_transforms:
      - select: row.status != 'cancelled'
      - join: {source: customers, "on": customer, how: left}
      - derive: {total: row.quantity * row.price}
      - sort: {by: total, descending: true}

sinks:
  lake: {input: sales, path: out/sales.parquet}
  mart: {input: sales, url: "sqlite:out/mart.db", table: sales, mode: replace}
  bad: {input: orders.rejects, path: out/rejects.jsonl}
