"""The options of `uncurse ledger`."""

from dataclasses import dataclass

from uncurse.mechanism.job import Input
from uncurse.mechanism.shared import Common

LEDGER = Input("ledger", "A ledger, a locked plan, or the folder of a sealed holdout.")


@dataclass(frozen=True, kw_only=True)
class Options(Common):
    """Check a ledger's chain of hashes, then show every try and the choices that forked."""

    head: str | None = None
    """A head that was published earlier. It reveals a ledger that was cut short or rewritten."""
