"""Scenarios for a saved media mix model: their calendar, their tables and their markets."""
