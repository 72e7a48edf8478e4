"""What several sub-commands share."""

import argparse
from pathlib import Path
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_models_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=_folder_or_hub,
        metavar="DIR",
        help="a model folder, or hf://NAMESPACE on the Hugging Face Hub (default: the bundled models)",
    )


def _folder_or_hub(text: str) -> str | Path:
    """A `Path` is never looked up on the Hub, where a mistyped name may be a stranger's."""
    return text if text.startswith("hf://") else Path(text)
