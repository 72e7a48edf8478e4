// One woman: a photograph, any further shots, and the photograph from before the acid.

import { onChoose, onDropOrPaste, Question, Result } from "./common.js";

export function start(tab) {
  const result = new Result(tab);
  const question = new Question(tab, update);
  const more = tab.querySelector(".cx-more");
  let fields = [];

  function update() {
    more.hidden = !fields.length;
    if (fields.length) result.show([...fields, ["acetic", question.use()]], question.form);
    else result.clear();
  }

  function begin(...first) {
    question.renew();
    fields = first;
    update();
  }

  function open(files) {
    if (files.length === 1) return begin(["photo", files[0]]);
    // Whether these show one woman or several is not ours to guess.
    begin();
    result.clear("Several files came at once. Use Many files, or open one here and then add shots of the same woman.");
  }

  onChoose(tab, "photo", open);
  onChoose(tab, "capture", open);
  onDropOrPaste(tab, open);
  onChoose(tab, "shots", (files) => {
    fields.push(...files.map((file) => ["photo", file]));
    update();
  });
  onChoose(tab, "before", ([file]) => {
    fields = [...fields.filter(([name]) => name !== "before"), ["before", file]];
    update();
  });
  tab.querySelector(".cx-clear").onclick = () => begin();
  for (const example of tab.querySelectorAll(".cx-gallery button")) {
    example.onclick = () => begin(["example", example.value]);
  }
  tab.dataset.ready = "";
}
