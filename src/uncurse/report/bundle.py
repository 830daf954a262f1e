"""The Vega scripts that a report embeds. Bundling them takes a second, so it is done once."""

import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path


@cache
def vega_bundle() -> str:
    """JavaScript that defines `vegaEmbed`, from the user's cache folder if it is there."""
    kept = user_cache_path("uncurse") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script: str = vl_convert.javascript_bundle()  # type: ignore[call-arg, unused-ignore]
    # Where the cache cannot be written, each report only takes that second longer.
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as staging:
            written = Path(staging) / kept.name
            written.write_text(script, encoding="utf-8")
            written.replace(kept)
    return script
