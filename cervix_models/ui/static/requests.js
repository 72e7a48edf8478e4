// Asking the server.

const STALLED_MS = 30_000;
const WORD_FOR_STATUS = { 408: "stalled", 413: "tooLarge", 503: "busy", 504: "stalled" };

/**
 * Post a form, given as [name, value] pairs, and return the answer. A failure's `word` says what went wrong.
 * It gives up when no byte has moved for `patience`, which spares a slow upload. `fetch` cannot tell the two apart.
 */
export function ask(route, fields, signal, patience = STALLED_MS) {
  const body = new FormData();
  for (const [name, value] of fields) {
    if (value != null) body.append(name, value);
    if (value instanceof File) body.append(`${name}_name`, value.name); // a form garbles quotes in a file's name
  }
  const request = new XMLHttpRequest();
  const abandon = () => request.abort();
  let timer;
  return new Promise((resolve, reject) => {
    const fail = (word) => reject(Object.assign(new Error(word), { word, refused: request.status === 400 }));
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(() => (fail("stalled"), abandon()), patience);
    };
    if (signal.aborted) return fail("notSent");
    signal.addEventListener("abort", abandon);
    request.onprogress = request.upload.onprogress = wait;
    request.onerror = request.onabort = () => fail("notSent");
    request.onload = () =>
      request.status === 200 && request.response ? resolve(request.response) : fail(WORD_FOR_STATUS[request.status] ?? "failed");
    request.open("POST", new URL(`../${route}`, import.meta.url));
    request.responseType = "json";
    request.send(body);
    wait();
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", abandon);
  });
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
