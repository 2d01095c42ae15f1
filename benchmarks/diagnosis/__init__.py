"""How often the diagnosis names the origin of a fault, in dbt projects that others wrote."""
