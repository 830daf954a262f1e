"""Vega's scripts, kept in the user's cache folder. Without it, each report only takes longer."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version

from platformdirs import user_cache_path

from uncurse.record.disk import write_whole


@cache
def vega_bundle() -> str:
    """JavaScript that defines `vegaEmbed`. Bundling it takes a second."""
    kept = user_cache_path("uncurse") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg, unused-ignore]
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_whole(kept, script.encode())
    return script
