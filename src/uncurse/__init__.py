"""What the winner of many tries is really worth.

Each job is a function, `uncurse.<job>(table, **options)`, that returns a `Result`.
`uncurse --help` in the shell lists the jobs by the question that they answer.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uncurse.errors import InputError as InputError
    from uncurse.findings import Caveat as Caveat
    from uncurse.jobs.mmm.datatree import to_datatree as to_datatree
    from uncurse.jobs.registry import *  # noqa: F403
    from uncurse.jobs.sweep.callback import OptunaCallback as OptunaCallback
    from uncurse.jobs.sweep.callback import per_example as per_example
    from uncurse.jobs.sweep.fitting import fit_search as fit_search
    from uncurse.record.logger import log as log
    from uncurse.result import Result as Result
    from uncurse.result import load as load

    __version__: str
else:
    # Resolved on first use, so that `uncurse --help` never waits for pandas.
    _HOMES = {
        "Caveat": "uncurse.findings",
        "InputError": "uncurse.errors",
        "OptunaCallback": "uncurse.jobs.sweep.callback",
        "Result": "uncurse.result",
        "fit_search": "uncurse.jobs.sweep.fitting",
        "load": "uncurse.result",
        "log": "uncurse.record.logger",
        "per_example": "uncurse.jobs.sweep.callback",
        "to_datatree": "uncurse.jobs.mmm.datatree",
    }

    def _commands():
        return import_module("uncurse.jobs.registry").commands()

    def __dir__():
        return sorted([*_HOMES, *_commands()])

    def __getattr__(name):
        if name == "__all__":
            return __dir__()
        if name == "__version__":
            value = import_module("importlib.metadata").version("uncurse")
        elif name in _HOMES:
            value = getattr(import_module(_HOMES[name]), name)
        elif name in _commands():
            value = import_module("uncurse.mechanism.signature").documented(_commands()[name])
        else:
            raise AttributeError(f"module 'uncurse' has no attribute '{name}'")
        globals()[name] = value
        return value
