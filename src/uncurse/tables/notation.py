"""What one cell's way of writing a number means.

Only the shape of a cell matters here, so a column of a million amounts has a few dozen cases.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from uncurse.tables.text import STORED


class Form(IntEnum):
    WORD = 0
    MISSING = 1
    ERROR = 2
    DASH = 3
    TRUE = 4
    FALSE = 5
    INFINITE = 6
    NUMBER = 7


@dataclass(frozen=True)
class Notation:
    form: Form
    marks: str = ""
    """The decimal marks under which this is a well-formed number."""
    start: int = 0
    stop: int = 0
    """Where the digits lie, exponent included."""
    negative: bool = False
    percent: bool = False
    currency: str = ""
    stored: bool = False
    """A spreadsheet or frame held it as a number, whatever the marks of the cells around it."""


NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
"""For `str.translate`: full-width digits and signs to their ASCII forms."""

_WORDS = {
    word: form
    for form, words in {
        Form.MISSING: "|na|n/a|n.a.|n.a|nan|-nan|nat|null|none|<na>|missing|.|..|?|\\n|k.a.|n/d"
        "|#n/a|#na|#nv|#n/d|#n/b|(blank)|(null)",
        Form.TRUE: "true|yes|y|t|wahr|ja|vrai|oui|verdadero|sí|si|vero|waar|verdadeiro|sim",
        Form.FALSE: "false|no|n|f|falsch|nein|faux|non|falso|onwaar|nee|não",
    }.items()
    for word in words.split("|")
}
_ERROR = re.compile(r"#[\w/¡¿ ]+[!?]|#{3,}|err:\d+|#getting_data")
_MINUS = "-\u2212\u2010\u2011\u2012\u2013\u2014\uff0d"
_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY "
    "KES KRW KWD LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR SEK SGD THB "
    "TRY TWD UAH USD VND ZAR"
)
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$¢£¤¥฿\u20a0-\u20c0\uffe5\uffe1](?:[A-Z]{2,3})?|RM|TL|Ft|Kč|zł|lei|円|元|원"
    rf"|(?:kr|Kr|Rs|Rp|S?Fr|\u0440\u0443\u0431|грн)\.?|(?i:{_CODES.replace(' ', '|')}|euros?)"
)
_SPACES = " \xa0\u2009\u202f"
_GROUPERS = _SPACES + "'\u2019\u02bc"
_DIGITS = re.compile(
    rf"((?:(?<![^\W\d])[.,])?[0-9](?:[0-9.,]|[{_GROUPERS}](?=[0-9]))*)([eE][-+]?[0-9]+)?"
)
_WELL_FORMED = {
    mark: re.compile(
        # Groups of three, the Indian twos before a last three, or none.
        rf"(?:\d{{1,3}}([{other}{_GROUPERS}])\d{{3}}(?:\1\d{{3}})*"
        rf"|\d{{1,2}}([{other}{_GROUPERS}])(?:\d\d\2)+\d{{3}}|\d*)(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN_SIGNS = str.maketrans(_MINUS, "-" * len(_MINUS), _SPACES + STORED)
_AROUND = re.compile(r"'?[-+]?9%?|-?%9|9%?-|9-%|\(9%?\)|\(9\)%|=\"9\"")
"""What may surround the digits, written as 9, once spaces and a currency are taken away."""


@lru_cache(maxsize=8192)
def notation_of(text: str) -> Notation:
    """Read the form of a cell without padding."""
    folded = text.removesuffix(STORED).casefold()
    if folded in _WORDS:
        return Notation(_WORDS[folded])
    if _ERROR.fullmatch(folded):
        return Notation(Form.ERROR)
    digits = _DIGITS.search(text)
    around = f"{text[: digits.start()]}9{text[digits.end() :]}" if digits else text
    around = around.translate(_PLAIN_SIGNS)
    currency = ""
    if len(around) <= 12 and (sign := _CURRENCY.search(around)):
        currency, around = sign.group(), around[: sign.start()] + around[sign.end() :]
    if digits is None:
        if around in ("-", "--", "---", "-%"):
            return Notation(Form.DASH, currency=currency)
        if around.casefold().lstrip("+-") in ("inf", "infinity", "∞"):
            return Notation(Form.INFINITE, negative="-" in around)
        return Notation(Form.WORD)
    marks = "".join(mark for mark, form in _WELL_FORMED.items() if form.fullmatch(digits[1]))
    if not marks or not _AROUND.fullmatch(around):
        return Notation(Form.WORD)
    return Notation(
        Form.NUMBER,
        marks,
        *digits.span(),
        negative="-" in around or "(" in around,
        percent="%" in around,
        currency=currency,
        stored=text.endswith(STORED),
    )
