"""How the sampler's code is compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from uncurse.stats.compiled import compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN keeps its meaning, so that it is rejected.
# Nothing here allocates, and without reference counts it compiles and runs much faster.
_FLAGS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "_nrt": False,
}


def step(function: Function) -> Function:
    """A function that entry points call. From Python it runs as plain Python."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **_FLAGS)(function))


def inlined(function: Function) -> Function:
    """A step so small that the loop around it can vectorise."""
    return cast(
        Function, register_jitable(no_cfunc_wrapper=True, forceinline=True, **_FLAGS)(function)
    )


def entry(function: Function) -> Function:
    """A function that Python calls: compiled once, kept on disk, run without the GIL."""
    return compiled(function, no_cfunc_wrapper=True, pipeline_class=_SelfContained, **_FLAGS)


class _PrivateSteps(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class _SelfContained(Compiler):  # type: ignore[misc]
    """Gives an entry point private copies of its steps.

    Otherwise the process that compiles it calls the steps as first compiled, and later processes
    as optimised again in the cache. The two round differently, so one seed would give two results.
    """

    def define_pipelines(self) -> Any:
        name = self.state.func_id.func_qualname
        self.state.library = _PrivateSteps(self.state.targetctx.codegen(), name)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def announcing_compilation(announce: Callable[[], None]) -> AbstractContextManager[Any]:
    """Call `announce` once if the sampler is not on disk and has to be compiled."""

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].__name__ == "advance" and not self.announced:
                self.announced = True
                announce()

        def on_end(self, ended: Any) -> None:
            pass

    return cast(AbstractContextManager[Any], event.install_listener("numba:compile", Announcer()))
