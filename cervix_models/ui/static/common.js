// What the three tabs share.

/** Post a form, given as [name, value] pairs, and return the answer. A failure's message is fit to show. */
export async function ask(route, fields, signal) {
  const body = new FormData();
  for (const [name, value] of fields) if (value != null) body.append(name, value);
  const address = new URL(`../${route}`, import.meta.url);
  const response = await fetch(address, { method: "POST", body, signal }).catch(() => {
    throw new Error("The photograph could not be sent. Check that the app is running and the file is still there.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  const message =
    response.status === 413
      ? "Too large to send. Use photographs of under 100 MB each, and 200 MB together."
      : typeof detail === "string"
        ? detail
        : "The server could not make a report.";
  throw Object.assign(new Error(message), { busy: response.status === 503, refused: response.status === 400 });
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export const isShown = (element) => element.offsetParent !== null;

export const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

export function save(name, content) {
  const link = Object.assign(document.createElement("a"), { download: name });
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

export function onChoose(tab, name, use) {
  tab.querySelector(`input[name=${name}]`).addEventListener("change", ({ target }) => {
    const files = [...target.files];
    target.value = ""; // or choosing the same file again would do nothing
    if (files.length) use(files);
  });
}

/** Take files that are dropped or pasted anywhere on the page while this tab is showing. */
export function onDropOrPaste(tab, use) {
  const receive = (event) => {
    const files = [...(event.dataTransfer ?? event.clipboardData).files];
    if (!files.length || !isShown(tab)) return;
    event.preventDefault();
    use(files);
  };
  document.addEventListener("dragover", (event) => isShown(tab) && event.preventDefault());
  document.addEventListener("drop", receive);
  document.addEventListener("paste", receive);
}

/** The acetic acid question. An answer serves one photograph, and never carries over to the next. */
export class Question {
  #used = false;

  constructor(tab, onChange) {
    this.form = tab.querySelector(".cx-question");
    this.form.addEventListener("change", onChange);
  }

  /** The answer, which from now on belongs to the current photograph. */
  use() {
    this.#used = true;
    return this.form.elements.acetic.value || null;
  }

  /** Forget the answer, unless it was given ahead of the photograph that is coming. */
  renew() {
    if (this.#used) this.form.reset();
    this.#used = false;
  }
}

/** Where a report appears. The old one goes before a new one is asked for, and a late answer is ignored. */
export class Result {
  #request = new AbortController();

  constructor(tab) {
    [this.status, this.retry, this.body, this.downloads] = ["status", "retry", "result", "downloads"].map((part) =>
      tab.querySelector(`.cx-${part}`),
    );
  }

  clear(message = "") {
    this.#request.abort();
    this.body.replaceChildren();
    this.body.ariaBusy = "false";
    this.downloads.hidden = this.retry.hidden = true;
    this.downloads.onclick = this.retry.onclick = null;
    this.status.textContent = message;
  }

  async show(fields, scrollTo) {
    this.clear("Reading the photograph…");
    this.body.ariaBusy = "true";
    const { signal } = (this.#request = new AbortController());
    try {
      const { report, html, downloads } = await ask("report", fields, signal);
      if (signal.aborted) return;
      this.clear();
      this.body.innerHTML = html; // escaped by the server
      this.downloads.hidden = false;
      this.downloads.onclick = ({ target: { value: ending } }) => {
        if (ending) save(`${report.file.replace(/\.[^.]*$/, "")}-report${ending}`, fromBase64(downloads[ending]));
      };
      scrollTo?.scrollIntoView();
    } catch (error) {
      if (signal.aborted) return;
      this.clear(`No report. ${error.message}`);
      this.retry.hidden = false;
      this.retry.onclick = () => this.show(fields, scrollTo);
    }
  }
}
