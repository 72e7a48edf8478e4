"""Explainable reports on cervical screening photographs. A research tool, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cervix_models.errors import CervixError
    from cervix_models.report.types import Report
    from cervix_models.screening.screener import Screener

__version__ = "0.1.0"
__all__ = ["CervixError", "Report", "Screener"]

_HOMES = {"CervixError": "errors", "Report": "report.types", "Screener": "screening.screener"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `cervix --help` does not wait for NumPy and ONNX Runtime.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
