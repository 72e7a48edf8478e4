// What the three tabs share.

import { ask } from "./requests.js";
import { label, language } from "./words.js";

export const isShown = (element) => element.offsetParent !== null;

export const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** The local date and time, which keeps one woman's download from taking the name of another's. */
export function stamp() {
  const local = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset());
  return local.toISOString().slice(0, 19).replace("T", "-").replaceAll(":", "");
}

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

/** The acetic acid question. It is only ever asked about photographs at hand, so no answer waits for the next woman. */
export class Question {
  constructor(tab, onChange) {
    this.form = tab.querySelector(".cx-question");
    this.form.addEventListener("change", onChange);
    this.form.onsubmit = () => false; // Enter would reload the page
  }

  get answer() {
    return this.form.elements.acetic.value || null;
  }

  /** Forget the answer, and ask again or go away. */
  renew(asking) {
    this.form.reset();
    this.form.hidden = !asking;
  }
}

/** Say on a status line why there is no report. */
export function explainFailure(element, word) {
  const [lead, cause] = [document.createElement("span"), document.createElement("span")];
  label(lead, "noReport");
  label(cause, word);
  element.replaceChildren(lead, " ", cause);
}

/** Where a report appears. The old one goes before a new one is asked for, and a late answer is ignored. */
export class Result {
  #request = new AbortController();
  #fields = null;

  constructor(tab) {
    [this.status, this.retry, this.body, this.downloads] = ["status", "retry", "result", "downloads"].map((part) =>
      tab.querySelector(`.cx-${part}`),
    );
  }

  clear(word) {
    this.#request.abort();
    this.#fields = null;
    this.body.replaceChildren();
    this.body.ariaBusy = "false";
    this.downloads.hidden = this.retry.hidden = true;
    this.downloads.onclick = this.retry.onclick = null;
    this.status.classList.remove("cx-unseen");
    label(this.status, word);
  }

  /** Make the same report again, as the language has changed. */
  refresh() {
    if (this.#fields) this.show(this.#fields);
  }

  async show(fields, scrollTo) {
    this.clear("reading");
    this.#fields = fields;
    this.body.ariaBusy = "true";
    if (scrollTo) (scrollTo === this.body ? this.status : scrollTo).scrollIntoView();
    const { signal } = (this.#request = new AbortController());
    const place = [["language", language], ["utc_offset", -new Date().getTimezoneOffset()]];
    try {
      const { report, html, downloads } = await ask("report", [...fields, ...place], signal);
      if (signal.aborted) return;
      label(this.status, `headline.${report.headline}`);
      this.status.classList.add("cx-unseen"); // for screen readers: the report itself shows it
      this.body.innerHTML = html; // escaped by the server
      const name = `${report.file.replace(/\.[^.]*$/, "").slice(0, 60)}-report-${stamp()}`;
      this.downloads.hidden = false;
      this.downloads.onclick = ({ target }) => {
        const ending = target.closest("button")?.value;
        if (ending) save(name + ending, fromBase64(downloads[ending]));
      };
      this.body.ariaBusy = "false";
      scrollTo?.scrollIntoView();
    } catch (error) {
      if (signal.aborted) return;
      label(this.status);
      explainFailure(this.status, error.word ?? "failed");
      this.body.ariaBusy = "false";
      this.retry.hidden = false;
      this.retry.onclick = () => this.show(fields, scrollTo);
    }
  }
}
