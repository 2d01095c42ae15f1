version: 2

sources:
  - name: billing
    description: Copied from the billing system every night by a sync, which stamps each row that it writes.
    schema: raw
    config:
      loaded_at_field: synced_at
      meta:
        owner: billing_sync_owner
    tables:
      - name: invoices
        description: One row per monthly subscription invoice. The sync appends the new ones.
      - name: customers
