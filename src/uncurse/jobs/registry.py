"""Every job, in the order that `uncurse --help` lists them.

A job takes an import of its options and one line; docs/architecture.md shows each kind.
"""

import sys

from uncurse.jobs import job as declare


def commands() -> dict[str, declare.Command]:
    """The jobs and groups below, by name."""
    return declare.members(sys.modules[__name__])
