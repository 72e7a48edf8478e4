"""A report on one A4 page."""

import io
from typing import Any
from xml.sax.saxutils import escape

from reportlab import rl_config
from reportlab.lib.colors import HexColor, Whiter, black
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, KeepInFrame, Paragraph, Spacer, Table

from cervix_models.report.pictures import Outline, Picture, outlines, pictures
from cervix_models.report.types import ReportData, Ring
from cervix_models.report.wording import Bar, Card, cards, cautions, headline, printable, provenance, subject

rl_config.useA85 = 0  # spelling each JPEG in ASCII takes longer than all the rest

MARGIN, GAP = 36, 10
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN
PHOTO_WIDTH, MAP_WIDTH = 205, 84
CARD_WIDTH = WIDTH - PHOTO_WIDTH - GAP
_RULE, _BAR = HexColor("#c5cad1"), HexColor("#4a82c8")
_BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=8.5, leading=11)
_SMALL = ParagraphStyle("small", _BODY, fontSize=7, leading=8.5, textColor=HexColor("#454d57"))
_LEAD = ParagraphStyle("lead", _BODY, fontSize=11, leading=14, spaceAfter=3)
_RESULT = ParagraphStyle("result", _BODY, fontName="Helvetica-Bold", fontSize=11, leading=14)
_HEADLINE = ParagraphStyle("headline", _RESULT, fontSize=17, leading=23)
_ITEM = ParagraphStyle("item", _BODY, leftIndent=13, bulletFontSize=8.5)


def render(report: ReportData) -> bytes:
    drawn = pictures(report)
    body = [[_photos(report, drawn), [_card(card, drawn) for card in cards(report)]]]
    story = [
        _banner(report),
        Spacer(0, 5),
        _text(subject(report), _BODY),
        Spacer(0, 6),
        _columns(body, [PHOTO_WIDTH + GAP, CARD_WIDTH]),
        Spacer(0, 6),
        _text(report.notice, _BODY),
        _text(provenance(report), _SMALL),
    ]
    stream = io.BytesIO()
    canvas = Canvas(stream, A4)
    # The title keeps a name whose script the page's font lacks.
    canvas.setTitle(printable(report.file or "Cervical photograph report"))
    canvas.setCreator(f"cervix-models {report.version}")
    frame = Frame(MARGIN, MARGIN, WIDTH, HEIGHT, 0, 0, 0, 0)
    frame.addFromList([KeepInFrame(WIDTH, HEIGHT, story, mode="shrink", hAlign="CENTER")], canvas)
    canvas.save()
    return stream.getvalue()


def _text(text: str, style: ParagraphStyle, bullet: str | None = None) -> Paragraph:
    # The standard fonts hold Western European letters only; others are spelt as code points, not dropped.
    return Paragraph(escape(printable(text).encode("cp1252", "backslashreplace").decode("cp1252")), style, bullet)


def _columns(rows: list[list[Any]], widths: list[float], *styles: tuple[Any, ...], padding: float = 0) -> Table:
    whole = ((0, 0), (-1, -1))
    paddings = [(f"{side}PADDING", padding) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    commands = [(name, *whole, *values) for name, *values in [("VALIGN", "TOP"), *paddings, *styles]]
    return Table(rows, widths, style=commands, hAlign="LEFT")


def _banner(report: ReportData) -> Table:
    lead = headline(report)
    colour = HexColor(lead.colour)
    words = [_text(lead.label, _HEADLINE), _text(report.next_step, _LEAD)]
    words += [_text(caution, _ITEM, "\N{BULLET}") for caution in cautions(report)]
    return _columns([[words]], [WIDTH], ("BOX", 1.5, colour), ("BACKGROUND", Whiter(colour, 0.1)), padding=9)


def _photos(report: ReportData, drawn: dict[str, Picture]) -> list[Flowable]:
    if "photo" not in drawn:
        return []
    shown = outlines(report)
    column = [_Photo(drawn["photo"], PHOTO_WIDTH, 300, shown), Spacer(0, 4), *map(_Key, shown)]
    if "before" in drawn:
        column += [
            Spacer(0, 8),
            _text("Before acetic acid (not read)", _BODY),
            _Photo(drawn["before"], PHOTO_WIDTH, 300),
        ]
    return column


def _card(card: Card, drawn: dict[str, Picture]) -> Table:
    picture = drawn.get(card.map or "")
    widths = [CARD_WIDTH - MAP_WIDTH - 10, MAP_WIDTH + 10] if picture else [CARD_WIDTH]
    words = [_text(card.title, _SMALL), _text(card.result, _RESULT)]
    if card.bars:
        bars = [[_text(bar.label, _BODY), _Track(bar), _text(bar.value, _BODY)] for bar in card.bars]
        words.append(_columns(bars, [widths[0] - 120, 84, 26]))
    words += [_text(line, _BODY) for line in card.lines]
    words += [_text(item, _ITEM, "[  ]") for item in card.checklist]
    cells = [words, [_Photo(picture, MAP_WIDTH, 62), _text(card.map_key, _SMALL)]] if picture else [words]
    return _columns([cells], widths, ("BOX", 0.5, _RULE), padding=5)


def _stroke(canvas: Canvas, outline: Outline, rings: list[Ring]) -> None:
    path = canvas.beginPath()
    for first, *rest in rings:
        path.moveTo(*first)
        for point in rest:
            path.lineTo(*point)
        if len(rest) > 1:
            path.close()
    canvas.setLineJoin(1)
    for colour, width, dashes in ((black, 1.9, ()), (HexColor(outline.colour), 1.3, outline.dashes)):
        canvas.setStrokeColor(colour)
        canvas.setLineWidth(width)
        canvas.setDash([length / 2 for length in dashes])
        canvas.drawPath(path)


class _Photo(Flowable):
    def __init__(self, picture: Picture, width: float, height: float, shown: list[Outline] | None = None) -> None:
        super().__init__()
        scale = min(width / picture.width, height / picture.height)
        self.picture, self.shown = picture, shown or []
        self.width, self.height = scale * picture.width, scale * picture.height

    def draw(self) -> None:
        self.canv.drawImage(ImageReader(io.BytesIO(self.picture.jpeg)), 0, 0, self.width, self.height)
        for outline in self.shown:
            rings = [[(x * self.width, (1 - y) * self.height) for x, y in ring] for ring in outline.rings]
            _stroke(self.canv, outline, rings)


class _Key(Flowable):
    def __init__(self, outline: Outline) -> None:
        super().__init__()
        self.outline, self.height = outline, 11

    def draw(self) -> None:
        cross: list[Ring] = [[(7, 5), (15, 5)], [(11, 1), (11, 9)]]
        _stroke(self.canv, self.outline, cross if self.outline.name == "os" else [[(0, 5), (22, 5)]])
        self.canv.setFont(_BODY.fontName, _BODY.fontSize)
        self.canv.drawString(28, 2, self.outline.label)


class _Track(Flowable):
    def __init__(self, bar: Bar) -> None:
        super().__init__()
        self.bar, self.width, self.height = bar, 78, _BODY.leading

    def draw(self) -> None:
        for colour, length in ((_RULE, 1.0), (_BAR, self.bar.length)):
            self.canv.setFillColor(colour)
            self.canv.rect(0, 3, length * self.width, 4, stroke=0, fill=1)
        for tick in self.bar.ticks:
            self.canv.line(tick * self.width, 1, tick * self.width, 9)
