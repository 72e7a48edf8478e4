"""Pictures of nothing, for the gate to refuse."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

DRAWINGS = 90


def drawn_rows(folder: Path, seed: int) -> pd.DataFrame:
    """Blank frames, noise, shapes and text, half of them in the colours of tissue, saved in `folder`."""
    rng, names = np.random.default_rng(seed), [f"drawing_{index}.png" for index in range(DRAWINGS)]
    for index, name in enumerate(names):
        tint = np.array([1, 0.6, 0.65] if index % 2 else [1, 1, 1])
        grain = rng.choice([1, 3, 12, 60, 320])
        image = Image.fromarray((rng.integers(60, 256, (grain, grain, 3)) * tint).astype(np.uint8)).resize((320, 320))
        pen = ImageDraw.Draw(image)
        for _ in range(rng.choice([0, 2, 6])):
            x, y, reach = rng.integers(20, 300, 3).tolist()
            colour = tuple((rng.integers(0, 256, 3) * tint).astype(int).tolist())
            if index % 3:
                shape = pen.ellipse if index % 3 == 1 else pen.rectangle
                shape((x - reach / 2, y - reach / 2, x + reach / 2, y + reach / 2), colour)
            else:
                pen.text((x / 4, y), f"{rng.integers(10**17)}", colour, font_size=8 + reach / 8)
        image.save(folder / name, compress_level=1)
    return pd.DataFrame({"path": [str(folder / name) for name in names], "patient": names, "kind": "drawn"})
