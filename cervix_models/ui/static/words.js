// The page's language. The choice lives in the address, so nothing is stored in the browser.

let catalogues;
export let language;

export function say(word, values = {}) {
  return catalogues[language][word].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Give an element a text that follows the language, or none. */
export function label(element, word, values = {}) {
  if (word) Object.assign(element.dataset, { word, values: JSON.stringify(values) });
  else delete element.dataset.word;
  write(element, word ? say(word, values) : "");
}

/** Unchanged text is left alone, or a screen reader would say it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function startLanguages(page, words, onChange) {
  catalogues = words;
  const menu = page.querySelector("[name=language]");
  const wanted = [new URL(location).searchParams.get("language") ?? "", ...navigator.languages, "en"];
  menu.value = wanted.map((tag) => tag.toLowerCase().split("-")[0]).find((code) => Object.hasOwn(words, code));

  function relabel() {
    page.lang = language = menu.value;
    document.title = say("title");
    for (const element of page.querySelectorAll("[data-word]")) {
      write(element, say(element.dataset.word, JSON.parse(element.dataset.values ?? "{}")));
    }
  }

  menu.onchange = () => {
    const address = new URL(location);
    address.searchParams.set("language", menu.value);
    history.replaceState(history.state, "", address);
    relabel();
    onChange();
  };
  relabel();
}
