import json

from tests.clinic.staff import DETAILS, picture
from tests.clinic.test_exam import stored


def test_pages_follow_the_browser_until_a_language_is_chosen(user):
    visitor = user()
    visitor.client.headers["Accept-Language"] = "sw, pt-BR;q=0.8"
    assert '<html lang="pt">' in visitor.read("/sign-in") and "Senha" in visitor.read("/sign-in")
    assert visitor.submit("/language", language="id", back="/recall?need=cancer") == "/recall?need=cancer"
    assert "Kata sandi" in visitor.read("/sign-in")
    assert visitor.submit("/language", language="es", back="//elsewhere.example") == "/"
    assert visitor.post("/language", language="de").status_code == 400


def test_errors_advice_and_reports_are_translated_and_what_is_stored_is_not(wait, examiner, supervisor, store):
    for person in (examiner, supervisor):
        person.submit("/language", language="fr")
    assert "Remplissez" in examiner.refused("/patients/new", **DETAILS)
    exam = examiner.examine("N'Name {name}", until="before")
    examiner.submit(exam, do="photograph", stage="before", photo=picture("no cervix"))
    assert "Aucun col" in examiner.read(exam)
    assert "No cervix" in json.dumps(stored(store)[1])
    examiner.submit(exam, do="back")
    assert "pour N&#39;Name {name}" in examiner.post(exam, do="suspect").text
    examiner.examine(exam=exam, reading="positive", model="positive")
    assert "IVA positive" in examiner.read(f"{exam}/report")
    assert "15\N{NO-BREAK SPACE}sept.\N{NO-BREAK SPACE}2030" in examiner.read(f"{exam}/slip")
    assert "Résultat annoncé" in supervisor.read("/recall")
    assert ",positive,referral," in supervisor.read("/export/exams.csv")
