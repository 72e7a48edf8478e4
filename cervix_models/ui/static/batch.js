// Many files, as a table. A row holds only its cells; its report is made again from the file when it is opened.

import { ask, onChoose, onDropOrPaste, pause, Question, Result, save } from "./common.js";

const AT_ONCE = 3;
const order = new Intl.Collator(undefined, { numeric: true });

async function askPatiently(fields, signal) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await ask("row", fields, signal);
    } catch (error) {
      if (!error.busy || attempt === 5) return { failure: error.message };
      await pause(1000 * attempt);
    }
  }
}

/** What each column shows, and what it sorts by. */
function columns(name, { cells, headline, concern, failure }) {
  if (failure) return [[name, name], [`No report. ${failure}`, -1], ["", 0], ["", -1]];
  const blur = cells.blur_probability;
  return [
    [name, name],
    [headline.label, concern],
    [cells.cervix_type, Number(cells.cervix_type)],
    blur ? [`${Math.round(100 * blur)}%`, Number(blur)] : ["", -1],
  ];
}

export function start(tab) {
  const find = (selector) => tab.querySelector(selector);
  const body = find("tbody");
  const result = new Result(tab);
  const question = new Question(tab, read);
  let running = new AbortController();
  let files = [];
  let rows = [];
  let sorting = null;

  function addRow(place, file, fields, answer) {
    const line = body.insertRow();
    const shown = columns(file.name, answer);
    for (const [text] of shown) line.insertCell().textContent = text;
    line.cells[0].replaceChildren(Object.assign(document.createElement("button"), { textContent: file.name }));
    line.cells[1].dataset.sign = answer.headline?.sign ?? "X";
    if (answer.headline) line.cells[1].style.setProperty("--tone", answer.headline.colour);
    line.onclick = () => {
      find("[aria-current]")?.removeAttribute("aria-current");
      line.setAttribute("aria-current", "true");
      result.show(fields, result.body);
    };
    rows.push({ place, line, cells: answer.cells, keys: shown.map(([, key]) => key) });
  }

  function sort() {
    const compare = (a, b) => (typeof a === "string" ? order.compare(a, b) : a - b);
    const chosen = (a, b) => (sorting ? sorting.direction * compare(a.keys[sorting.column], b.keys[sorting.column]) : 0);
    rows.sort((a, b) => chosen(a, b) || a.place - b.place);
    // Rows that are already in place stay untouched, and keep the focus.
    rows.forEach(({ line }, index) => body.rows[index] === line || body.insertBefore(line, body.rows[index]));
  }

  function count() {
    const failed = rows.filter((row) => !row.cells).length;
    find(".cx-progress").hidden = find(".cx-table").hidden = !files.length;
    Object.assign(find("progress"), { max: files.length || 1, value: rows.length });
    find(".cx-progress span").textContent =
      `${rows.length - failed} of ${files.length} done` + (failed ? `; ${failed} failed and not in the CSV` : "");
    find(".cx-csv").disabled = rows.length < files.length || failed === rows.length;
  }

  function read() {
    running.abort();
    result.clear();
    body.replaceChildren();
    rows = [];
    count();
    if (!files.length) return;
    const { signal } = (running = new AbortController());
    const acetic = question.use();
    const waiting = files.entries();
    const work = async () => {
      for (const [place, file] of waiting) {
        const fields = [["photo", file], ["acetic", acetic]];
        const answer = await askPatiently(fields, signal);
        if (signal.aborted) return;
        addRow(place, file, fields, answer);
        sort();
        count();
      }
    };
    for (let worker = 0; worker < AT_ONCE; worker++) work();
  }

  function open(chosen) {
    question.renew();
    files = chosen;
    read();
  }

  onChoose(tab, "photos", open);
  onDropOrPaste(tab, open);
  find(".cx-clear").onclick = () => open([]);
  find(".cx-csv").onclick = () => {
    const table = rows.flatMap((row) => row.cells ?? []);
    const lines = [Object.keys(table[0]), ...table.map(Object.values)];
    const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;
    save("reports.csv", "\ufeff" + lines.map((line) => line.map(quote).join(",") + "\r\n").join(""));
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
  tab.dataset.ready = "";
}
