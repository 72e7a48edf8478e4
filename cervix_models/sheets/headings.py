"""What people call each column, in English, French, Spanish, Portuguese and Indonesian."""

from cervix_models.sheets.columns import PARSERS, VIA_WORDS
from cervix_models.sheets.spelling import paired, spellings, squash

_PICTURES = "image img photo photograph picture photographie imagen foto imagem gambar"
_FILES = "file fichier archivo fichero arquivo ficheiro berkas"
_WOMEN = (
    "patient woman client subject participant case patiente femme cliente participante paciente mujer mulher "
    "pasien klien peserta"
)
_SYNONYMS = {
    "file_name": f"{paired(f'{_PICTURES} {_FILES}', 'name path id nom nombre nome nama')} "
    f"{paired(_PICTURES, f'{_FILES} filename')} path chemin ruta caminho",
    "patient": f"{paired(_WOMEN, 'id no n num number code identifiant numero codigo nomor kode')} pid mrn "
    "numero_dossier historia_clinica prontuario no_rm no_rekam_medis",
    "split": "set partition particion particao conjunto partisi",
    "stage": "etape etapa tahap",
    "cervix_type": paired("tz zt zr transformation_zone zone_remaniement zone_transformation", "type")
    + " type tipo tipe type_col tipo_zt zona_transformacion zona_transformacao zona_transformasi "
    "tipo_zona_transformacion tipo_zona_transformacao tipe_zona_transformasi",
    "via": paired(VIA_WORDS, "result reading label outcome diagnosis resultat resultado hasil"),
    "impression": "colposcopic_impression impression_colposcopique impresion impresion_colposcopica impressao "
    "impressao_colposcopica kesan_kolposkopi",
    "histology": paired(
        "histology histopathology biopsy histologie biopsie histologia histopatologia biopsia histologi histopatologi "
        "biopsi",
        "result resultat resultado hasil",
    ),
    "swede": paired("swede", "score puntuacion escore skor"),
    "scj_visible": "scj_visibility jpc_visible jonction_visible uec_visible union_visible jec_visivel juncao_visivel "
    "ssk_tampak",
    "acetowhite": "acidophile acidophilie acetoblanco acetobranco bercak_putih",
    "margin": "bords marge margen borde margem borda batas",
    "usable": "utilisable utilizable utilizavel dapat_dipakai",
}
_HEADINGS = spellings(dict.fromkeys(PARSERS, "") | _SYNONYMS)


def column_named(heading: str) -> str | None:
    return _HEADINGS.get(squash(heading))
