"""How the sampler's code is compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

from llvmlite.binding import parse_assembly
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.targetconfig import ConfigStack
from numba.extending import register_jitable

from uncurse.stats.compiled import compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN keeps its meaning, so that it is rejected.
# Nothing here allocates, and without reference counts it compiles and runs much faster.
_FLAGS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_MOST_INLINED_BLOCKS = 60
"""Inlining larger steps gains nothing, and one huge function takes LLVM twice as long."""


def step(function: Function) -> Function:
    """A function that entry points call. From Python it runs as plain Python."""
    return cast(Function, _as_step(function))


def inlined(function: Function) -> Function:
    """A step so small that the loop around it can vectorise."""
    return cast(Function, _as_step(function, forceinline=True))


def _as_step(function: Callable[..., Any], **options: bool) -> Any:
    pipeline = _compiling_into(_StepCode)
    return register_jitable(pipeline_class=pipeline, **_FLAGS, **options)(function)


def entry(function: Function) -> Function:
    """A function that Python calls: compiled once, kept on disk, run without the GIL."""
    return compiled(function, pipeline_class=_compiling_into(_EntryCode), **_FLAGS)


class _Code(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, ll_module: Any) -> None:
        """Everything is optimised once, when an entry point has been linked."""
        ll_module.data_layout = self._codegen._data_layout


class _StepCode(_Code):
    """Only ever linked into an entry point, so it needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        linked = self._get_module_for_linking()
        # numba writes to a function's environment, so that alone goes on to be compiled.
        names = (each.name for each in linked.global_variables if "NumbaEnv" in each.name)
        self._final_module = parse_assembly(
            "".join(f'@"{name}" = common global i64 0\n' for name in names)
        )
        super()._finalize_final_module()


class _EntryCode(_Code):
    """With private copies of its steps, so that it is the same when loaded from the cache."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
                if len(list(function.blocks)) > _MOST_INLINED_BLOCKS:
                    function.add_function_attribute("noinline")
            if function.name.startswith("_ZN7cpython"):  # It only unpacks the arguments, once.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        super()._optimize_final_module()


@cache
def _compiling_into(library: type) -> type:
    class Pipeline(Compiler):  # type: ignore[misc]
        def define_pipelines(self) -> Any:
            name = self.state.func_id.func_qualname
            self.state.library = library(self.state.targetctx.codegen(), name)
            self.state.library.enable_object_caching()
            # numba compiles a step again for each set of its caller's flags, even these two.
            flags = ConfigStack().top()
            flags.release_gil, flags.no_cpython_wrapper = False, True
            return super().define_pipelines()

    return Pipeline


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
