"""Which column of exposure belongs to which column of spend."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from uncurse.errors import InputError, listing
from uncurse.tables import Table
from uncurse.tables.naming import words


def paired(
    table: Table,
    spend: list[str],
    exposure: Sequence[str] | Mapping[str, str],
    of: str = "exposure",
) -> dict[str, str]:
    """By name and never by position, since a silent mismatch would swap two channels' ROIs."""
    if isinstance(exposure, Mapping):
        pairs, loose = list(exposure.items()), []
    else:
        named = [item for item in exposure if "=" in item and item not in table.columns]
        pairs = [(item.partition("=")[0], item.partition("=")[2]) for item in named]
        loose = table.select([item for item in exposure if item not in named])
    drivers = {table.column(channel): table.column(driver) for channel, driver in pairs}
    for channel in drivers.keys() - set(spend):
        raise InputError(f"`{of}` names '{channel}', which is not a `spend` column.")
    stems = dict(zip(spend, _own_words(spend), strict=True))
    for driver in loose:
        fitting = [channel for channel in spend if _holds(driver, channel, stems[channel])]
        most = max((len(stems[channel]) for channel in fitting), default=0)
        fitting = [channel for channel in fitting if len(stems[channel]) == most]
        if len(fitting) != 1 or fitting[0] in drivers:
            raise InputError(
                f"{table.place(driver)}: its name does not tell which of {listing(spend)} it is "
                f"the {of} of. Write the pair as SPEND={driver}, or list it under `organic` "
                "if it has no spend."
            )
        drivers[fitting[0]] = driver
    return drivers


def _holds(driver: str, channel: str, stem: set[str]) -> bool:
    """Whether a driver's name holds a channel's own words, `TikTok` being `tiktok` either way."""
    own = words(driver)
    runs = {"".join(own[start:end]) for start, end in combinations(range(len(own) + 1), 2)}
    return stem <= runs or "".join(word for word in words(channel) if word in stem) in runs


def _own_words(names: list[str]) -> list[set[str]]:
    """Each name without the words that all of them share, such as `spend`."""
    each = [set(words(name)) for name in names]
    shared = set.intersection(*each) if each else set()
    return [own - shared for own in each]
