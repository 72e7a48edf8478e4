"""The columns of a label sheet, and what their cells may say in English, French, Spanish, Portuguese or Indonesian."""

import re
from collections.abc import Callable
from typing import Any

from cervix_models.sheets.spelling import paired, spellings, squash

Parser = Callable[[str], Any]  # raises ValueError with what to write instead

BOXES = {name: [f"{name}_{edge}" for edge in ("x0", "y0", "x1", "y1")] for name in ("cervix", "os", "zone")}
MASKS = ["cervix_mask", "lesion_mask", "scj_mask"]
NOT_LABELLED = {"", "na", "n/a", "#n/a", "n/d", "#n/d", "nan", "null"}
VIA_WORDS = "via iva ivaa"
YES, NO = "yes y true oui vrai si verdadero sim verdadeiro ya benar", "no n false non faux falso nao tidak salah"


def _one_of(**synonyms: str) -> Parser:
    known = spellings(synonyms)

    def parse(text: str) -> str:
        if squash(text) not in known:
            raise ValueError(f"Write one of {', '.join(synonyms)}")
        return known[squash(text)]

    return parse


def _number(highest: int, advice: str, whole: bool = False) -> Parser:
    def parse(text: str) -> float:
        # No value reaches a thousand, so a comma can only be a decimal mark.
        match = re.fullmatch(r"(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?) ?(%?)", text)
        value = float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else -1.0
        if not 0 <= value <= highest or (whole and not value.is_integer()):
            raise ValueError(advice)
        return value

    return parse


def cervix_type(text: str) -> float:
    match = re.fullmatch(r"(?:tz|zt|zr|t)?[ _-]*(?:type|tipo|tipe)?[ _-]*0*([123]|i{1,3})(?:[.,]0+)?", text.casefold())
    if not match:
        raise ValueError("Write 1, 2 or 3")
    return float(match[1] if match[1].isdigit() else len(match[1]))


def _cin(grades: str) -> str:
    return " ".join(f"{word}_{grade}" for word in ("cin", "nic", "nis") for grade in grades.split())


_SPLIT_WORDS = {
    "train": "training entrainement apprentissage entrenamiento treino treinamento latih pelatihan",
    "validation": "val valid dev validacion validacao validasi",
    "test": "testing prueba teste uji pengujian",
}
SPLITS = spellings(_SPLIT_WORDS)

_ACID = "acid acetic acetic_acid acide acide_acetique acido acido_acetico asam asam_asetat"
_NEGATIVE = "negative neg -ve negatif negativo negativa"
_yes_or_no = _one_of(yes=f"{YES} 1", no=f"{NO} 0")
_grade = _one_of(
    normal=f"{_NEGATIVE} normale",
    low_grade=f"lsil {_cin('1')} bas_grade bajo_grado baixo_grau derajat_rendah",
    high_grade=f"hsil {_cin('2 3 2/3')} haut_grade alto_grado alto_grau derajat_tinggi",
    invasive=paired("cancer carcinoma carcinome cancro kanker karsinoma", "invasive invasif invasivo invasor"),
    other="autre otro otra outro outra lain lainnya",
)
_fraction = _number(1, "Write a fraction of the frame, from 0 to 1 (not pixels)")

PARSERS: dict[str, Parser] = {
    "file_name": str,
    "source": str,
    "subset": str.lower,
    "patient": str,
    "split": _one_of(**_SPLIT_WORDS),
    "fold": _number(99, "Write a whole number from 0 to 99", whole=True),
    "stage": _one_of(
        native=paired("before pre without avant sans antes sin sem sebelum tanpa", _ACID) + " saline no_acid natif",
        acetic=paired("after post with apres avec despues con depois apos com sesudah setelah", _ACID)
        + f" {_ACID} acetique acetico asetat",
        iodine="lugol lugol's lugol's_iodine iode yodo iodo yodium",
        green="green_filter vert filtre_vert verde filtro_verde hijau filter_hijau",
        unstained="",
    ),
    "cervix_type": cervix_type,
    # Not 0, 1 or a dash: sheets use those for negative, positive and not done alike.
    "via": _one_of(
        negative=paired(_NEGATIVE, VIA_WORDS) + " via- iva- ivaa-",
        positive=paired("positive pos +ve + positif positivo positiva", VIA_WORDS),
        suspicious=paired(
            "suspicious suspect suspected suspicion suspecte sospecha sospechoso sospechosa suspeita suspeito curiga "
            "dicurigai suspek",
            f"cancer invasive_cancer cancer_invasif cancer_invasivo cancer_invasor cancro kanker {VIA_WORDS}",
        ),
    ),
    "impression": _grade,
    "histology": _grade,
    "swede": _number(10, "Write a whole number from 0 to 10", whole=True),
    "scj_visible": _one_of(
        fully=paired("fully completely entierement completement totalmente completamente", "visible visivel")
        + f" full seluruhnya {YES}",
        partly=paired("partly partially partiellement parcialmente", "visible visivel") + " partial parcial sebagian",
        no=f"not_visible non_visible no_visible nao_visivel tidak_tampak {NO}",
    ),
    "acetowhite": _one_of(
        absent="none no non absente ausente nao tidak tidak_ada",
        thin="fin fine mince tenue delgado fino tipis",
        dense="thick epais denso grueso espesso tebal",
    ),
    "margin": _one_of(
        diffuse="diffus flou difuso difusa kabur",
        sharp="net nette nitido nitida tegas",
        sharp_regular="",
        sharp_irregular="",
        sharp_raised="",
    ),
    "covers_over_75": _yes_or_no,
    "ablation_eligible": _yes_or_no,
    "usable": _yes_or_no,
    **{edge: _fraction for edges in BOXES.values() for edge in edges},
    **dict.fromkeys(MASKS, str),
}
NUMERIC = {"fold", "cervix_type", "swede", *(edge for edges in BOXES.values() for edge in edges)}
