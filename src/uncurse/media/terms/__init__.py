"""The model's terms. Each module's functions take a `Setting` and return terms."""
