"""What people and programs see: JSON, summaries and receipts. Pure: values in, text or JSON out."""
