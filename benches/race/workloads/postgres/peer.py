"""dump.yaml's job in ConnectorX, streamed."""

import os

import connectorx
import pyarrow.parquet as pq

query = "select * from race_orders"
batches = connectorx.read_sql(os.environ["POSTGRES_URL"], query, return_type="arrow_stream")
with pq.ParquetWriter(os.environ["OUT"] + ".parquet", batches.schema) as writer:
    for batch in batches:
        writer.write_batch(batch)
