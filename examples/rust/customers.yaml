# Makes the database that lookup.yaml asks.
sources:
  customers: {path: ../quickstart/customers.jsonl}
sinks:
  crm: {input: customers, url: "sqlite:out/crm.db", table: customers, mode: upsert, key: customer}
