sources:
  orders: {url: "${POSTGRES_URL}", table: race_orders}
sinks:
  out: {input: orders, path: "${OUT}.parquet", compression: snappy}
