// The three tabs, the language, and "Next woman".

import * as batchTab from "./batch.js";
import * as cameraTab from "./camera.js";
import * as singleTab from "./single.js";
import { startLanguages } from "./words.js";

function startTabs(page) {
  const tabs = [...page.querySelectorAll("[role=tab]")];
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      page.querySelector(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, place) => {
    tab.onclick = () => select(tab);
    tab.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!step) return;
      const next = tabs.at((place + step) % tabs.length);
      select(next);
      next.focus();
    };
  });
  select(tabs[0]);
}

export function start(element) {
  const page = element.querySelector(".cx-page");
  const settings = JSON.parse(page.dataset.settings);
  startLanguages(page, settings.words, () => all.forEach((tab) => tab.result.refresh()));
  startTabs(page);

  // One woman at a time: beginning in either tab takes the last one's report out of both.
  settings.onNewWoman = () => [single, camera].forEach((tab) => tab.clear());
  const single = singleTab.start(page.querySelector("#single"), settings);
  const camera = cameraTab.start(page.querySelector("#camera"), settings);
  const all = [single, camera, batchTab.start(page.querySelector("#batch"), settings)];

  const clearAll = () => all.forEach((tab) => tab.clear());
  addEventListener("pagehide", clearAll); // or Back could bring her report up again
  page.querySelector(".cx-next-woman").onclick = () => {
    clearAll();
    page.scrollIntoView();
    page.querySelector("[role=tabpanel]:not([hidden]) :is(input, button)").focus();
  };
  page.dataset.ready = "";
}
