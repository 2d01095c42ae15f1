"""Looking at tables, incidents, lineage, receipts and the audit trail."""
