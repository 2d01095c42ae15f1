"""``dw demo``. Loaded for every ``dw --help``, so nothing heavy is imported until it runs."""


def demo() -> None:
    """Run an incident from detection to receipt in a scratch Airflow."""
