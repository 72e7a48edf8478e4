"""Every word of the page. The browser gets all the languages at once, so changing one loses no photograph."""

from cervix_models.base.languages import LANGUAGES, N_, _, speaking
from cervix_models.report.types import NOTICE
from cervix_models.report.wording import HEADLINES

WORDS = {
    "title": N_("Cervical photograph report"),
    "notice": NOTICE,
    "language": N_("Language"),
    "sentToSpace": N_(
        "Photographs are sent to the Hugging Face server that runs this Space. Send only those that you may share."
    ),
    "sentHere": N_("Photographs are sent only to the computer that runs this page."),
    "deleted": N_("Each is deleted there as soon as it has been read, and nothing stays longer than five minutes."),
    "single": N_("Photograph"),
    "camera": N_("Live camera"),
    "batch": N_("Many files"),
    "nextWoman": N_("Next woman"),
    "acid": N_("Was acetic acid applied a minute or more earlier?"),
    "acidForAll": N_("Was acetic acid applied a minute or more before every one of these photographs?"),
    "yes": N_("Yes"),
    "no": N_("No"),
    "notSure": N_("Not sure"),
    "reading": N_("Reading the photograph…"),
    "noReport": N_("No report."),
    "retry": N_("Try again"),
    "download": N_("Download"),
    "notSent": N_("The photograph could not be sent. Check that the app is running and the file is still there."),
    "stalled": N_("The server did not answer in time. Check the connection."),
    "tooLarge": N_("Too large to send. Use photographs of under 100 MB each, and 200 MB together."),
    "busy": N_("The queue is full. Wait a few seconds and try again."),
    "failed": N_("The server could not make a report."),
    # One woman
    "choose": N_("Choose a photograph"),
    "take": N_("Take a photograph"),
    "dropOne": N_("or drop or paste one here. A new photograph starts a new report."),
    "examples": N_("No photograph? Try an example:"),
    "credits": N_("Credits"),
    "addShots": N_("Add shots of the same woman"),
    "addBefore": N_("Add a shot from before the acid"),
    "before": N_("Before acetic acid"),
    "remove": N_("Remove"),
    "tooMany": N_("Nothing was added: one woman can have {most} shots at most. Remove one first."),
    "several": N_("Several files came at once. Use Many files, or open one here and then add shots of the same woman."),
    # The live guide
    "start": N_("Start the camera"),
    "stop": N_("Stop the camera"),
    "guide": N_("The guide checks focus and light only, and sends small frames as it runs. It does not read VIA."),
    "sharpness": N_("Sharpness"),
    "glare": N_("Glare"),
    "use": N_("Report on the sharpest recent frame"),
    "aim": N_("Point the camera at the cervix."),
    "sharp": N_("Sharp and well lit."),
    "inColour": N_("Point the camera at the cervix. The picture must be in colour."),
    "waiting": N_("No guidance: waiting for the server. Check the connection."),
    "needsHttps": N_("Browsers allow the live camera only over HTTPS or on localhost."),
    "noCamera": N_("The camera guide stopped. Connect a camera, and allow this page to use it."),
    # Many files
    "chooseMany": N_("Choose photographs"),
    "dropMany": N_("or drop them here. Each gets a report of its own: select a row to open it."),
    "done": N_("Read: {done} of {all}"),
    "doneAndFailed": N_("Read: {done} of {all}. Failed: {failed}"),
    "retryFailed": N_("Try the failed files again"),
    "csv": N_("Download CSV"),
    "file": N_("File"),
    "result": N_("Result"),
    "type": N_("Type"),
    "blur": N_("Blur"),
} | {f"headline.{code}": headline.label for code, headline in HEADLINES.items()}


def in_every_language() -> dict[str, dict[str, str]]:
    translated = {}
    for language in LANGUAGES:
        with speaking(language):
            translated[language] = {name: _(text) for name, text in WORDS.items()}
    return translated
