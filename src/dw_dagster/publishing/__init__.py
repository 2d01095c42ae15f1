"""Published tables as assets, and the job that publishes what was kept back."""
