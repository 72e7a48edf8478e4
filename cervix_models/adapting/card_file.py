"""Telling the card that `cervix adapt` wrote from any other README.md. It needs no torch."""

from pathlib import Path

TITLE = "# cervix-models, adapted to"


def read_card(models: Path) -> str:
    """Empty for any other text: cards are published, and a user's notes may be private."""
    path = models / "README.md"
    card = path.read_text("utf-8", "replace") if path.is_file() else ""
    return card if card.startswith(TITLE) else ""
