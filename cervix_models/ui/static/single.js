// One woman: a photograph, any further shots, and the photograph from before the acid.

import { onChoose, onDropOrPaste, Question, Result } from "./common.js";
import { label } from "./words.js";

export function start(tab, { onNewWoman, mostShots }) {
  const find = (selector) => tab.querySelector(selector);
  const result = new Result(tab);
  const question = new Question(tab, update);
  let chosen = []; // each a form field, its value, and the name to show

  const shots = () => chosen.filter(({ field }) => field !== "before");
  const fromFile = (field) => (file) => ({ field, value: file, name: file.name });

  function listed(item) {
    const line = find("template").content.firstChild.cloneNode(true);
    const [name, remove] = line.children;
    name.textContent = `${item.name} `;
    if (item.field === "before") label(name.appendChild(document.createElement("em")), "before");
    label(remove, "remove");
    remove.ariaDescription = item.name;
    remove.onclick = () => {
      chosen = chosen.filter((other) => other !== item);
      if (!shots().length) return clear();
      update();
      find("[name=shots]").focus({ preventScroll: true });
    };
    return line;
  }

  function update() {
    find(".cx-more").hidden = !chosen.length;
    find(".cx-shots").replaceChildren(...(chosen.length > 1 ? chosen.map(listed) : []));
    label(find(".cx-limit"));
    if (!chosen.length) return result.clear();
    const fields = chosen.map(({ field, value }) => [field, value]);
    result.show([...fields, ["acetic", question.answer]], question.form);
  }

  function clear() {
    chosen = [];
    question.renew(false);
    update();
  }

  function begin(first) {
    onNewWoman();
    chosen = [first];
    question.renew(true);
    update();
  }

  function open(files) {
    if (files.length === 1) return begin(fromFile("photo")(files[0]));
    // Whether these show one woman or several is not ours to guess.
    onNewWoman();
    result.clear("several");
  }

  onChoose(tab, "photo", open);
  onChoose(tab, "capture", open);
  onDropOrPaste(tab, open);
  onChoose(tab, "shots", (files) => {
    if (shots().length + files.length > mostShots) return label(find(".cx-limit"), "tooMany", { most: mostShots });
    chosen.push(...files.map(fromFile("photo")));
    update();
  });
  onChoose(tab, "before", ([file]) => {
    chosen = [...shots(), fromFile("before")(file)];
    update();
  });
  for (const example of tab.querySelectorAll(".cx-gallery button")) {
    example.onclick = () => begin({ field: "example", value: example.value, name: example.title });
  }
  return { clear, result };
}
