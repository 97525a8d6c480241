"""The `jsonl` race in Polars and DuckDB, which are told every column's type: peers.py ENGINE."""

import os
import sys

SOURCE, OUT = os.environ["DATA"] + "/orders.jsonl", os.environ["OUT"]

if sys.argv[1] == "polars":
    import polars as pl

    schema = {
        "order_id": pl.Int64,
        **dict.fromkeys(["customer", "email", "country", "status"], pl.String),
        "quantity": pl.Int64,
        "price": pl.Float64,
        "ordered_at": pl.Datetime("us", "UTC"),
        "gift": pl.Boolean,
        "note": pl.String,
    }
    pl.scan_ndjson(SOURCE, schema=schema).sink_parquet(OUT, compression="snappy")
else:
    import duckdb

    table = f"""read_json('{SOURCE}', format = 'newline_delimited', columns = {{
        order_id: BIGINT, customer: VARCHAR, email: VARCHAR, country: VARCHAR, status: VARCHAR,
        quantity: BIGINT, price: DOUBLE, ordered_at: TIMESTAMPTZ, gift: BOOLEAN, note: VARCHAR}})"""
    duckdb.sql(f"COPY (FROM {table}) TO '{OUT}' (FORMAT parquet, COMPRESSION snappy)")
