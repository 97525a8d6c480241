sources:
  orders:
    path: ${DATA}/orders.csv
    schema:
      order_id: int64
      quantity: int64
      price: float64
      ordered_at: timestamp
      gift: bool
sinks:
  out: {input: orders, url: "${POSTGRES_URL}", table: race_orders, mode: append}
