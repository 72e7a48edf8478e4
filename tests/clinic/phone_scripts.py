"""What the tests run inside the phone's browser, to see its storage or to put it in trouble."""

from tests.clinic.phone import PATIENCE

EVERYTHING_STORED = """async () => {
  const { all } = await import(new URL("storage.js", document.querySelector("script[src]").src));
  const found = { local: { ...localStorage }, session: { ...sessionStorage }, cached: {} };
  for (const shelf of ["sends", "drafts", "exams"]) found[shelf] = await all(shelf);
  for (const name of await caches.keys()) {
    for (const request of await (await caches.open(name)).keys()) {
      found.cached[new URL(request.url).pathname] = await (await caches.match(request)).text();
    }
  }
  return JSON.stringify(found, (_, value) => value instanceof ArrayBuffer ? new TextDecoder().decode(value) : value);
}"""
# A busy machine must not pass for a dead link: a page's long time limits outlast the test's own.
# Its pause of two seconds before trying again is cut short.
NEVER_GIVING_UP = f"""{{
  const later = setTimeout;
  window.setTimeout = (act, delay, ...rest) => later(act,
    delay >= 3000 ? 2 * {PATIENCE} : delay === 2000 ? 300 : delay, ...rest);
}}"""
CLOCK_THAT_CAN_BE_SET = "{ const { now } = Date; Date.now = () => now() + Number(sessionStorage.wrongBy ?? -864e5); }"
# Chromium notices a lowered quota only half a minute later, and then ends a write in this way.
FILL_THE_PHONE = "void (IDBObjectStore.prototype.put = function () { this.transaction.abort(); })"
UNTIL_DRAFTS_ARE_KEPT = "import(new URL('drafts.js', document.querySelector('script').src)).then(one => one.settled())"
UNTIL_NOTHING_WAITS = f"""async () => {{
  const {{ all }} = await import(new URL("storage.js", document.querySelector("script[src]").src));
  for (const end = performance.now() + {PATIENCE}; (await all("sends")).length && performance.now() < end; ) {{
    await new Promise((resolve) => setTimeout(resolve, 100));
  }}
}}"""
