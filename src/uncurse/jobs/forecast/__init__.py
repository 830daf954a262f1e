"""Forecasts and scenarios from a saved media mix model."""
