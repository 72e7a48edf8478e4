"""Text for a PDF in any script. What its built-in fonts lack is shaped in the computer's own fonts, as a picture."""

import io
import unicodedata
from base64 import b64encode
from xml.sax.saxutils import escape

from PIL import Image

from cervix_models.report.wording import printable

_EM, _ROW, _BASELINE = 48, 80, 54  # pixels; about 400 dpi on paper
_LONGEST_RUN, _MOST_RUNS = 30, 24  # a picture cannot wrap, and a name may be of any length
_IN_NO_FONT = "\u0378"


def markup(text: str, size: float) -> str:
    """`text` for a ReportLab paragraph. Where no font has a script, it is spelt as code points, never dropped."""
    text = unicodedata.normalize("NFC", printable(text))
    if _is_built_in(text):
        return escape(text)
    runs = _runs(text)
    foreign = list(dict.fromkeys(run for run in runs if not _is_built_in(run)))[:_MOST_RUNS]
    boxes = ["".join(char if char == " " else _IN_NO_FONT for char in run) for run in foreign]
    drawn = dict(zip([*foreign, *boxes], _draw([*foreign, *boxes]), strict=True))
    pictures = {run: drawn[run] for run, box in zip(foreign, boxes, strict=True) if drawn[run] != drawn[box]}
    return "".join(_inline(pictures[run], size) if run in pictures else escape(_spelt(run)) for run in runs)


def _spelt(text: str) -> str:
    return text.encode("cp1252", "backslashreplace").decode("cp1252")


def _is_built_in(text: str) -> bool:
    return _spelt(text) == text


def _runs(text: str) -> list[str]:
    """Stretches of one script, which the shaper needs. Right-to-left words stay together, to keep their order."""
    runs, script = [""], ""
    for place, char in enumerate(text):
        between_rtl_words = char == " " and _is_right_to_left(runs[-1][:1]) and _is_right_to_left(text[place + 1 :][:1])
        joins = between_rtl_words or unicodedata.category(char) in ("Mn", "Mc", "Cf")
        own = script if joins else unicodedata.name(char, "?").split()[0]
        if own != script or (len(runs[-1]) >= _LONGEST_RUN and not joins):
            runs.append("")
        runs[-1], script = runs[-1] + char, own
    return runs


def _is_right_to_left(char: str) -> bool:
    return bool(char) and unicodedata.bidirectional(char) in ("R", "AL")


def _draw(runs: list[str]) -> list[Image.Image]:
    """All in one call, since each call reads the list of fonts."""
    from resvg_py import svg_to_bytes

    width = _EM * (_LONGEST_RUN + 2)
    rows = "".join(f'<text x="2" y="{_BASELINE + _ROW * n}">{escape(run)}</text>' for n, run in enumerate(runs))
    frame = f'width="{width}" height="{_ROW * len(runs)}" font-size="{_EM}" font-family="sans-serif"'
    sheet = Image.open(io.BytesIO(svg_to_bytes(f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{rows}</svg>')))
    lines = [sheet.crop((0, _ROW * n, width, _ROW * (n + 1))) for n in range(len(runs))]
    return [line.crop((0, 0, (line.getbbox() or (0, 0, 0))[2] + 2, _ROW)) for line in lines]


def _inline(picture: Image.Image, size: float) -> str:
    stream, scale = io.BytesIO(), size / _EM
    picture.save(stream, "PNG")
    place = f'width="{scale * picture.width}" height="{scale * _ROW}" valign="{scale * (_BASELINE - _ROW)}"'
    return f'<img src="data:image/png;base64,{b64encode(stream.getvalue()).decode()}" {place}/>'
