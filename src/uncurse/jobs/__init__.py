"""The jobs: labelled table in, findings out. `registry.py` lists them."""
