"""Explainable reports on cervical screening photographs. A research tool, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cervix_models.base.version import __version__

if TYPE_CHECKING:
    from cervix_models.base.errors import CervixError
    from cervix_models.report.report import Report
    from cervix_models.screening.screener import Screener

__all__ = ["CervixError", "Report", "Screener", "__version__"]

_HOMES = {"CervixError": "base.errors", "Report": "report.report", "Screener": "screening.screener"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `cervix --help` does not wait for NumPy and ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
