sources:
  orders:
    path: ${DATA}/orders.csv
    schema:
      order_id: int64
      quantity: int64
      price: float64
      ordered_at: timestamp
      gift: bool
    hooks: [{class: passing.PassThrough}]
sinks:
  out:
    input: orders
    path: ${OUT}
    compression: snappy
