"""Findings drawn for people: terminal, HTML and notebook. Nothing here computes a statistic."""
