// Many files, as a table. A row holds only its cells; its report is made again from the file when it is opened.

import { explainFailure, onChoose, onDropOrPaste, Question, Result, save, stamp } from "./common.js";
import { ask, pause } from "./requests.js";
import { label, language, say } from "./words.js";

const AT_ONCE = 3;
const order = new Intl.Collator(undefined, { numeric: true });

async function askPatiently(fields, signal) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await ask("row", fields, signal);
    } catch ({ word }) {
      if (word !== "busy" || attempt === 5) return { failure: word };
      await pause(1000 * attempt);
    }
  }
}

function fill(line, name, { cells, headline, concern, failure }) {
  const [file, result, type, blur] = [0, 1, 2, 3].map(() => line.insertCell());
  file.append(Object.assign(document.createElement("button"), { textContent: name }));
  result.dataset.sign = headline?.sign ?? "X";
  if (failure) {
    explainFailure(result, failure);
    return [name, -1, 0, -1];
  }
  label(result, `headline.${cells.headline}`);
  result.style.setProperty("--tone", headline.colour);
  type.textContent = cells.cervix_type;
  blur.textContent = cells.blur_probability && `${Math.round(100 * cells.blur_probability)}%`;
  return [name, concern, Number(cells.cervix_type), Number(cells.blur_probability || -1)]; // what the columns sort by
}

export function start(tab, { columns, formula }) {
  const find = (selector) => tab.querySelector(selector);
  const body = find("tbody");
  const result = new Result(tab);
  const question = new Question(tab, readAll);
  let running = new AbortController();
  let files = [];
  let rows = [];
  let sorting = null;

  function addRow(place, fields, answer) {
    const line = body.insertRow();
    line.onclick = () => {
      find("[aria-current]")?.removeAttribute("aria-current");
      line.setAttribute("aria-current", "true");
      result.show(fields, result.body);
    };
    rows.push({ place, line, ...answer, keys: fill(line, files[place].name, answer) });
  }

  function sort() {
    const compare = (a, b) => (typeof a === "string" ? order.compare(a, b) : a - b);
    const chosen = (a, b) => (sorting ? sorting.direction * compare(a.keys[sorting.column], b.keys[sorting.column]) : 0);
    rows.sort((a, b) => chosen(a, b) || a.place - b.place);
    // Rows that are already in place stay untouched, and keep the focus.
    rows.forEach(({ line }, index) => body.rows[index] === line || body.insertBefore(line, body.rows[index]));
  }

  function count() {
    const failed = rows.filter((row) => row.failure).length;
    const finished = rows.length === files.length;
    find(".cx-progress").hidden = find(".cx-table").hidden = !files.length;
    Object.assign(find("progress"), { max: files.length || 1, value: rows.length });
    const counts = { done: rows.length - failed, all: files.length, failed };
    label(find(".cx-progress span"), failed ? "doneAndFailed" : "done", counts);
    find(".cx-csv").disabled = !finished;
    find(".cx-again").hidden = !(finished && failed);
  }

  function read(places) {
    running.abort();
    const { signal } = (running = new AbortController());
    const again = new Set(places);
    for (const row of rows) if (again.has(row.place)) row.line.remove();
    rows = rows.filter((row) => !again.has(row.place));
    count();
    const waiting = again.values();
    const work = async () => {
      for (const place of waiting) {
        const fields = [["photo", files[place]], ["acetic", question.answer]];
        const answer = await askPatiently([...fields, ["language", language]], signal);
        if (signal.aborted) return;
        addRow(place, fields, answer);
        sort();
        count();
      }
    };
    for (let worker = 0; worker < AT_ONCE; worker++) work();
  }

  function readAll() {
    result.clear();
    body.replaceChildren();
    rows = [];
    read(files.keys());
  }

  function open(chosen) {
    files = chosen;
    question.renew(files.length > 0);
    readAll();
  }

  /** The server made no row for this file, but a list that left it out would lose the woman. */
  function unread({ place, failure }) {
    const file = files[place].name.replace(new RegExp(formula, "g"), "$1'");
    return { file, status: "error", headline: "error", reasons: "not_sent", next_step: say(failure) };
  }

  onChoose(tab, "photos", open);
  onDropOrPaste(tab, open);
  find(".cx-again").onclick = () => read(rows.filter((row) => row.failure).map((row) => row.place));
  find(".cx-csv").onclick = () => {
    const table = rows.map((row) => row.cells ?? unread(row));
    const lines = [columns, ...table.map((cells) => columns.map((column) => cells[column] ?? ""))];
    const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;
    save(`reports-${stamp()}.csv`, "\ufeff" + lines.map((line) => line.map(quote).join(",") + "\r\n").join(""));
  };
  tab.querySelectorAll("th").forEach((heading, column) => {
    heading.onclick = () => {
      // Results start with the most concerning.
      const direction = sorting?.column === column ? -sorting.direction : column === 1 ? -1 : 1;
      sorting = { column, direction };
      find("[aria-sort]")?.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      sort();
    };
  });
  return { clear: () => open([]), result };
}
