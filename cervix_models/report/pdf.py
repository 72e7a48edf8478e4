"""A report on one A4 page, which serves as a referral slip."""

import io
from datetime import datetime, tzinfo
from itertools import zip_longest
from typing import Any

from reportlab import rl_config
from reportlab.lib.colors import HexColor, Whiter, black
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable, Frame, KeepInFrame, Paragraph, Spacer, Table

from cervix_models.base.languages import _, speaking
from cervix_models.report.account import Account, account_of
from cervix_models.report.lettering import markup
from cervix_models.report.pdf_drawings import RULE, ClockFace, Key, Photograph, Track
from cervix_models.report.pictures import Picture, outlines, pictures
from cervix_models.report.types import ReportData
from cervix_models.report.wording import Card, printable

rl_config.useA85 = 0  # spelling each JPEG in ASCII takes longer than all the rest

MARGIN, GAP = 36, 10
WIDTH, HEIGHT = A4[0] - 2 * MARGIN, A4[1] - 2 * MARGIN
PHOTO_WIDTH, CLOCK_WIDTH, MAP_WIDTH = 205, 108, 62
_BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=9, leading=11.5)
_SMALL = ParagraphStyle("small", _BODY, fontSize=7, leading=8.5, textColor=HexColor("#454d57"))
_LEAD = ParagraphStyle("lead", _BODY, fontSize=11, leading=14)
_TITLE = ParagraphStyle("title", _BODY, fontName="Helvetica-Bold", fontSize=10, leading=13, spaceBefore=6)
_SMALL_TITLE = ParagraphStyle("small title", _SMALL, fontName="Helvetica-Bold")
_HEADLINE = ParagraphStyle("headline", _LEAD, fontName="Helvetica-Bold", fontSize=17, leading=23)
_ITEM = ParagraphStyle("item", _BODY, leftIndent=14, bulletFontSize=9)


def render(report: ReportData, zone: tzinfo | None = None) -> bytes:
    """The time on it is now, in `zone` or else in this computer's."""
    stream = io.BytesIO()
    canvas = Canvas(stream, A4, lang=report.language)
    with speaking(report.language):
        story = _story(report, datetime.now().astimezone(zone))
        canvas.setTitle(printable(report.file or _("Cervical photograph report")))
    canvas.setCreator(f"cervix-models {report.version}")
    frame = Frame(MARGIN, MARGIN, WIDTH, HEIGHT, 0, 0, 0, 0)
    frame.addFromList([KeepInFrame(WIDTH, HEIGHT, story, mode="shrink", hAlign="CENTER")], canvas)
    canvas.save()
    return stream.getvalue()


def _story(report: ReportData, made: datetime) -> list[Flowable]:
    account, drawn = account_of(report), pictures(report)
    time = f"{made:%Y-%m-%d %H:%M} (UTC{made.isoformat()[-6:]})"
    heading = [_text(_("Cervical photograph report"), _TITLE), _text(_("Report made: {time}", time=time), _BODY)]
    cautions = [Card(_("Cautions"), account.cautions)] if account.cautions else []
    findings = [part for card in (*account.findings, *cautions) for part in _finding(card)]
    body = [_photos(report, drawn), findings, _clock(report)]
    return [
        _columns([heading], [WIDTH / 2] * 2),
        _blanks(_("Name"), _("Age or record number")),
        Spacer(0, 8),
        _banner(account),
        Spacer(0, 5),
        _text(account.subject, _BODY),
        Spacer(0, 6),
        _columns([body], [PHOTO_WIDTH + GAP, WIDTH - PHOTO_WIDTH - GAP - CLOCK_WIDTH, CLOCK_WIDTH]),
        Spacer(0, 4),
        _text(account.referral, _BODY),
        _blanks(_("Examiner's own reading"), _("Referred to")),
        _blanks(_("Examiner"), _("Signature")),
        *_why(account.why, drawn),
        Spacer(0, 6),
        _text(report.notice, _BODY),
        _text(account.provenance, _SMALL),
    ]


def _text(text: str, style: ParagraphStyle, bullet: str | None = None) -> Paragraph:
    return Paragraph(markup(text, style.fontSize), style, bullet)


def _columns(rows: list[list[Any]], widths: list[float], *styles: tuple[Any, ...], padding: float = 0) -> Table:
    whole = ((0, 0), (-1, -1))
    paddings = [(f"{side}PADDING", padding) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    commands = [(name, *whole, *values) for name, *values in [("VALIGN", "TOP"), *paddings, *styles]]
    return Table(rows, widths, style=commands, hAlign="LEFT")


def _blanks(*labels: str) -> Table:
    """A ruled line to write on."""
    cells = [_text(label, _SMALL) for label in labels]
    return _columns([cells], [WIDTH / 2] * 2, ("TOPPADDING", 15), ("LINEBELOW", 0.5, black))


def _banner(account: Account) -> Table:
    colour = HexColor(account.headline.colour)
    words = [_text(account.headline.label, _HEADLINE), _text(account.limit, _BODY), _text(account.next_step, _LEAD)]
    return _columns([[words]], [WIDTH], ("BOX", 1.5, colour), ("BACKGROUND", Whiter(colour, 0.1)), padding=9)


def _photos(report: ReportData, drawn: dict[str, Picture]) -> list[Flowable]:
    if "photo" not in drawn:
        return []
    shown = outlines(report)
    column = [Photograph(drawn["photo"], PHOTO_WIDTH, 220, shown), Spacer(0, 4), *map(Key, shown)]
    for name, caption in (("before", _("Before acetic acid")), ("after", _("After acetic acid"))):
        if name in drawn:
            column += [Spacer(0, 4), _text(caption, _SMALL), Photograph(drawn[name], PHOTO_WIDTH, 90)]
    return column


def _clock(report: ReportData) -> list[Flowable]:
    hours = (report.via and report.via.findings.clock_hours) or []
    key = _("Shaded: the white area. Add what you see.") if hours else _("Mark what you see.")
    return [ClockFace(hours), _text(key, _SMALL)]


def _finding(card: Card) -> list[Flowable]:
    lines = [_text(line, _BODY) for line in card.lines]
    return [_text(card.title, _TITLE), *lines, *(_text(item, _ITEM, "[  ]") for item in card.checklist)]


def _why(cards: list[Card], drawn: dict[str, Picture]) -> list[Flowable]:
    if not cards:
        return []
    cells = [_evidence(card, drawn.get(card.map or "")) for card in cards]
    rows = [list(pair) for pair in zip_longest(cells[::2], cells[1::2], fillvalue="")]
    return [_text(_("Why?"), _TITLE), _columns(rows, [WIDTH / 2] * 2, ("GRID", 0.5, RULE), padding=4)]


def _evidence(card: Card, picture: Picture | None) -> Table:
    width = WIDTH / 2 - 8 - (MAP_WIDTH if picture else 0)
    bars = [[_text(bar.label, _SMALL), Track(bar), _text(bar.value, _SMALL)] for bar in card.bars]
    words = [_text(card.title, _SMALL_TITLE), _columns(bars, [width - 113, 84, 26])]
    words.append(_text(" ".join([*card.lines, card.map_key if picture else ""]), _SMALL))
    if not picture:
        return _columns([[words]], [width])
    return _columns([[words, Photograph(picture, MAP_WIDTH, MAP_WIDTH)]], [width, MAP_WIDTH], ("RIGHTPADDING", 3))
