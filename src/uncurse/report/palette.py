"""The colours of every report. Raw claims are always orange and honest figures always blue."""

from typing import Literal, TypeAlias

Tone: TypeAlias = Literal["honest", "raw", "truth", "other", "muted"]
"""What a number is: corrected, naive, known or observed, a second opinion, or background."""

TONES: dict[Tone, str] = {
    "honest": "#17618f",
    "raw": "#d2691a",
    "truth": "#1c2530",
    "other": "#5f9c7f",
    "muted": "#a9b2bc",
}
INK = TONES["truth"]
SOFT_INK = "#5c6773"
RULE = "#e3e6ea"
CATEGORIES = (
    *("#4b9b94", "#8672b0", "#d4b24c", "#c4738a", "#7fb2d6", "#86a85c"),
    *("#8f7460", "#4f5d8a", "#b9d3c2", "#dab5d0", "#3d6b57", "#e3d5a6"),
)
"""For things that are neither raw nor honest, such as channels."""
FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif'
