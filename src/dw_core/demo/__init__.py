"""What the Airflow and Dagster demos have in common. None of it is public."""
