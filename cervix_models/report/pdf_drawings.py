"""What a PDF draws rather than writes."""

import io
from math import cos, pi, sin

from reportlab.lib.colors import HexColor, black, white
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from cervix_models.report.pictures import Outline, Picture
from cervix_models.report.types import Ring
from cervix_models.report.wording import Bar

RULE, _BAR, _SHADE = HexColor("#c5cad1"), HexColor("#4a82c8"), HexColor("#8d939b")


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


class Photograph(Flowable):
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


class Key(Flowable):
    def __init__(self, outline: Outline) -> None:
        super().__init__()
        self.outline, self.height = outline, 11

    def draw(self) -> None:
        cross: list[Ring] = [[(7, 5), (15, 5)], [(11, 1), (11, 9)]]
        _stroke(self.canv, self.outline, cross if self.outline.name == "os" else [[(0, 5), (22, 5)]])
        self.canv.setFont("Helvetica", 8.5)
        self.canv.drawString(28, 2, self.outline.label)


class Track(Flowable):
    def __init__(self, bar: Bar) -> None:
        super().__init__()
        self.bar, self.width, self.height = bar, 78, 11

    def draw(self) -> None:
        for colour, length in ((RULE, 1.0), (_BAR, self.bar.length)):
            self.canv.setFillColor(colour)
            self.canv.rect(0, 3, length * self.width, 4, stroke=0, fill=1)
        for tick in self.bar.ticks:
            self.canv.line(tick * self.width, 1, tick * self.width, 9)


class ClockFace(Flowable):
    """The cervix as examiners sketch it, with `hours` shaded. Grey, so that it survives a photocopier."""

    def __init__(self, hours: list[int]) -> None:
        super().__init__()
        self.hours, self.width, self.height = hours, 104, 104

    def draw(self) -> None:
        canvas, radius = self.canv, 40
        canvas.translate(self.width / 2, self.height / 2)
        canvas.setLineWidth(0.5)
        canvas.setFont("Helvetica", 7)
        for hour in range(1, 13):
            canvas.setFillColor(_SHADE if hour in self.hours else white)
            canvas.wedge(-radius, -radius, radius, radius, 75 - 30 * hour, 30, fill=1)
            canvas.setFillColor(black)
            canvas.drawCentredString(47 * sin(hour * pi / 6), 47 * cos(hour * pi / 6) - 2.5, str(hour))
        canvas.ellipse(-6, -3.5, 6, 3.5, fill=1)
