sources:
  users:
    spill_to_disk: ${SPILL:-false}
    common_hooks:
      - name: concurrent_fetch
        options:
          base_url: ${VEZA_URL}
          path: /api/offset/sys_user
          results_path: result
          count_path: total
          page_size: ${PAGE_SIZE}
          max_workers: 20
          auth: {type: bearer, token: static-token}
sinks:
  out: {input: users, path: "${OUT}.jsonl"}
