"""A small drawn data folder, in which every label can be seen in its picture."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFilter

from cervix_models.papers.running import open_study

SIZE = (160, 128)
WOMEN = 72  # two photographs each
BACKGROUNDS = {"mobileodt": (25, 20, 60), "iarc_via": (95, 30, 30), "jhpiego": (90, 105, 50)}
OS_RADII = {1: 0.42, 2: 0.25, 3: 0.1}  # as shares of the cervix, by type
LESION_RADII = {"negative": 0, "positive": 0.35, "suspicious": 0.5}


def _split(index):
    return ["test", "validation", "train", "train", "train"][index % 5]


def _grainy(image, rng):
    """Blotches keep pictures from counting as duplicates; fine grain gives blur something to remove."""
    blotches = Image.fromarray(rng.normal(0, 17, (18, 18)).astype(np.float32)).resize(SIZE, Image.Resampling.BICUBIC)
    noise = blotches + rng.normal(0, 7, SIZE[::-1])
    return Image.fromarray((image + noise[..., None]).clip(0, 255).astype(np.uint8))


def _disc(image, centre, radii, colour):
    """Draws it, and returns its mask."""
    mask = Image.new("1", SIZE)
    ImageDraw.Draw(mask).ellipse(tuple(np.r_[centre - radii, centre + radii] * np.tile(SIZE, 2)), 1)
    image.paste(colour, mask=mask)
    return mask


def _cervix_row(folder, woman, shot):
    rng = np.random.default_rng([woman, shot])
    source, kind = list(BACKGROUNDS)[woman % 3], woman // 3 % 3 + 1
    via = ["negative", "positive", "negative", "suspicious"][woman % 4]
    centre, radii = rng.uniform(0.42, 0.58, 2), rng.uniform(0.28, 0.38, 2)
    image = Image.new("RGB", SIZE, BACKGROUNDS[source])
    pink = tuple(int(level) for level in np.array([175, 95, 110]) + np.array(BACKGROUNDS[source]) // 2)
    masks = {"cervix": _disc(image, centre, radii, pink)}
    if via != "negative":
        aside = centre + 0.45 * radii * rng.choice([-1, 1], 2) * 0.7
        masks["lesion"] = _disc(image, aside, radii * LESION_RADII[via], (228, 215, 212))
    masks["scj"] = _disc(image, centre, radii * OS_RADII[kind], (130, 20, 35))
    blurred = shot == 1 and woman % 7 < 2
    name = f"{woman}-{shot}"
    _grainy(image, rng).filter(ImageFilter.GaussianBlur(3 * blurred)).save(folder / f"{name}.png")
    for region, mask in masks.items():
        mask.save(folder / "masks" / f"{name}-{region}.png")
    edges = ("cervix_x0", "cervix_y0", "cervix_x1", "cervix_y1")
    return {
        "file_name": f"{name}.png",
        "source": source,
        "subset": "main" if source == "mobileodt" else None,
        "patient": f"woman{woman}",
        "split": _split(woman),
        "fold": woman % 5,
        "stage": "acetic",
        "cervix_type": kind,
        "via": via,
        "usable": "no" if blurred else "yes",
        **dict(zip(edges, np.r_[centre - radii, centre + radii], strict=True)),
        **{f"{region}_mask": f"masks/{name}-{region}.png" for region in masks},
    }


def _skin_row(folder, index):
    rng = np.random.default_rng([WOMEN, index])
    image = Image.new("RGB", SIZE, (215, 170, 150))
    mask = _disc(image, rng.uniform(0.35, 0.65, 2), rng.uniform(0.15, 0.3, 2), (85, 50, 35))
    _grainy(image, rng).save(folder / f"{index}.png")
    mask.save(folder / "masks" / f"{index}.png")
    return {"file_name": f"{index}.png", "lesion_mask": f"masks/{index}.png", "split": _split(index)}


@pytest.fixture(scope="session")
def drawn_data(tmp_path_factory):
    """cervix/: the colours give the source, the os's size the type, and a pale patch the VIA class. Also skin/."""
    data = tmp_path_factory.mktemp("drawn")
    for name in ("cervix", "skin"):
        (data / name / "masks").mkdir(parents=True)
    cervix = [_cervix_row(data / "cervix", woman, shot) for woman in range(WOMEN) for shot in (0, 1)]
    pd.DataFrame(cervix).to_csv(data / "cervix/metadata.csv", index=False)
    pd.DataFrame([_skin_row(data / "skin", index) for index in range(40)]).to_csv(
        data / "skin/metadata.csv", index=False
    )
    return data


@pytest.fixture
def drawn_study(drawn_data, tmp_path):
    return open_study(drawn_data, tmp_path / "checkpoints")
