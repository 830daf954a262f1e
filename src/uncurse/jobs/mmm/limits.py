"""The largest media mix models that are accepted."""

from uncurse.errors import check_limit
from uncurse.media.data import Market

_TREND_AND_SEASON = 20
_FEWER_TERMS = "Use fewer controls and candidates, or merge their categories."


def check_rows(name: str, regions: int, periods: int, channels: int) -> None:
    check_limit(name, channels, 100, "channels", "Add up the small ones.")
    check_limit(name, periods, 5000 if regions == 1 else 1500, "periods", "Add them up to weeks.")
    check_limit(name, regions, 1000, "regions", "Merge the small ones.")
    check_limit(name, regions * channels, 12_000, "regions x channels", "Merge the small ones.")
    cure = "Merge regions or channels, or add days up to weeks."
    check_limit(name, regions * periods * channels, 3_000_000, "regions x periods x channels", cure)


def check_campaigns(name: str, campaigns: int) -> None:
    check_limit(
        name, campaigns, 5000, "campaigns", "Merge the small ones, or leave `campaign` out."
    )


def check_terms(name: str, terms: int) -> None:
    check_limit(name, terms, 300, "control and candidate terms", _FEWER_TERMS)


def check_columns(name: str, market: Market) -> None:
    regions, periods = market.outcome.shape
    drivers = market.controls.shape[2] + market.candidates.shape[2]
    columns = _TREND_AND_SEASON + 3 * market.holidays.shape[1] + drivers
    size = regions * (periods + columns) * columns
    check_limit(name, size, 15_000_000, "cells in its baseline", _FEWER_TERMS)
