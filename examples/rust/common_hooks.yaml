common_hooks:
  - name: credential_store
    options: {backend: reversed, text: terces, env_var: EXAMPLE_KEY}
  - name: announce
    options: {text: fetching}
connections:
  counter:
    connection_type: custom
    common_hooks:
      - name: count
        options: {to: 2}
sources:
  numbers:
    connection: counter
    common_hooks:
      - name: label
        options: {text: "${EXAMPLE_KEY}"}
sinks:
  out: {input: numbers, path: out/labelled.jsonl}
