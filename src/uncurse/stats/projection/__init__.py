"""Projection predictive selection (Piironen, Paasiniemi and Vehtari, 2020).

A reference model holds every candidate under a shrinkage prior. Submodels are fitted to its
predictions, not to the noisy outcome, and the smallest that predicts as well is kept.
"""
