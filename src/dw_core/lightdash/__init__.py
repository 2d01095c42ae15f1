"""What Lightdash makes of dbt's YAML: its metrics as SQL, and the rows that its filters hide."""
