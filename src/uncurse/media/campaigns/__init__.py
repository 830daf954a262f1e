"""Campaigns within channels: a second stage after the fit."""
