"""Progress and notices on standard error, and text made safe for a terminal."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

# Control characters other than newline and tab, marks that reorder a line, non-characters.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_PLAIN = dict(zip("─━│├└·†\N{EN DASH}\N{MULTIPLICATION SIGN}", "-#|+`.*-x", strict=True))
_PLAIN |= {"∞": "inf", "≤": "<=", "≥": ">=", "±": "+-", "…": "..."}
_BAR_WIDTH = 20
_SECONDS_UNSEEN, _SECONDS_BETWEEN_DRAWS = 0.4, 0.1


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a terminal cannot obey them."""
    return _CONTROLS.sub(lambda found: ascii(found.group())[1:-1], text)


def fit_for(stream: TextIO, text: str) -> str:
    """The text in characters that the stream's encoding has, such as ASCII's - for a rule."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    lacking = {
        ord(sign): plain for sign, plain in _PLAIN.items() if not sign.encode(encoding, "ignore")
    }
    return text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding)


def notice(message: str) -> None:
    """Tell the user one line, on standard error."""
    erase_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase_bar + fit_for(sys.stderr, printable(message)), file=sys.stderr, flush=True)


class _Bar:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = printable(label), total
        self._done = self._longest = 0
        self._started = time.monotonic()
        self._due = self._started + _SECONDS_UNSEEN
        self._lock = threading.Lock()

    def advance(self, steps: int = 1) -> None:
        with self._lock:
            self._done += steps
            if time.monotonic() >= self._due:
                self._draw()

    def _draw(self) -> None:
        now = time.monotonic()
        self._due = now + _SECONDS_BETWEEN_DRAWS
        share = min(self._done / max(self._total, 1), 1.0)
        bar = ("━" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")
        line = f"{self._label} {bar} {self._done:,}/{self._total:,}"
        if share:
            line += f", {(now - self._started) * (1 / share - 1):.0f} s left"
        line = fit_for(sys.stderr, line)
        self._longest = max(self._longest, len(line))
        print("\r" + line.ljust(self._longest), end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._longest:
            print("\r" + " " * self._longest, end="\r", file=sys.stderr, flush=True)


def watched() -> bool:
    """Whether someone sees standard error as it is written: in a terminal or a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[..., None]]:
    """Show a bar in a terminal or notebook. Yields `advance(steps=1)`, safe from any thread."""
    if not watched():
        yield lambda steps=1: None
        return
    bar = _Bar(label, total)
    # Quick work shows no bar, which a notebook would keep as an empty box.
    first_draw = threading.Timer(_SECONDS_UNSEEN, bar.advance, [0])
    first_draw.start()
    try:
        yield bar.advance
    finally:
        first_draw.cancel()
        first_draw.join()
        bar.erase()
