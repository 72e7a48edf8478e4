// The "not sent yet" sign, and the box for what the server refused.
import { draftFrom } from "./drafts.js";
import { ask, user } from "./link.js";
import * as outbox from "./outbox.js";
import { all, isOnlyInMemory } from "./storage.js";

const sign = document.getElementById("unsent"), boxes = document.getElementById("refusals");
const partOf = (parent) => (name) => parent.querySelector(`[data-part=${name}]`);
let drawn = "";

async function redraw() {
  const sends = await all("sends"), moving = await outbox.onTheirWay();
  const { trouble, progress } = outbox.status, part = partOf(sign);
  const others = new Set(sends.filter((send) => send.owner !== user?.owner).map((send) => send.account));
  const shown = {
    count: sends.length,
    down: trouble === "down" && !moving.length && !document.querySelector("[data-stand-in], [data-if]"),
    safe: trouble === "down" && moving.length && !isOnlyInMemory(),
    full: isOnlyInMemory(),
    "sign-in": trouble === "sign-in",
    others: others.size,
    progress: progress !== null,
  };
  for (const [name, visible] of Object.entries(shown)) part(name).hidden = !visible;
  part("count").lastChild.textContent = sends.length;
  part("others").lastChild.textContent = [...others].join(", ");
  part("sign-in").search = `back=${location.pathname}`;
  part("sign-in").target = shown.full ? "_blank" : "";
  sign.hidden = !Object.values(shown).some(Boolean);
  await drawRefusals();
}

async function drawRefusals() {
  const sends = await outbox.mine();
  const chains = sends.filter((send) => send.refusal).map((send) => outbox.chainFrom(send, sends));
  const wanted = chains.flat().map((send) => send.key).join();
  if (wanted === drawn) return;
  const made = await Promise.all(chains.map(boxFor));
  drawn = wanted;
  boxes.replaceChildren(...made);
}

// An exam that was finished or taken over meanwhile has none, and her answers would have nowhere to go.
async function hasForm(path) {
  const response = await ask(path);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return !response.redirected && Boolean(page.querySelector("main [data-waits], main [name=revision]"));
}

async function boxFor(chain) {
  const [first, second] = chain, contents = await Promise.all(chain.map(outbox.open));
  const box = document.getElementById("refused").content.firstElementChild.cloneNode(true), part = partOf(box);
  part("reason").textContent = `${contents[0].lines[0]}: ${contents[0].reason}`;
  const mendable = !first.hasNoRecord; // or its address may now be another woman's
  Object.assign(part("page"), { href: first.path, hidden: !mendable });
  for (const { lines, photo } of contents) {
    const item = part("contents").appendChild(document.createElement("li"));
    item.innerText = lines.join("\n");
    if (photo) item.append(Object.assign(new Image(), { className: "preview", src: URL.createObjectURL(photo) }));
  }
  function offer(name, when, act) {
    const button = part(name), { question } = button.dataset;
    button.hidden = !when;
    button.onclick = async () => {
      if (question && !confirm(question)) return;
      const possible = name !== "reopen" || (await hasForm(first.path).catch(outbox.report));
      if (possible === false) [button.hidden, box.querySelector("details").open] = [true, true];
      if (!possible) return;
      await outbox.amend(act);
      if (name === "reopen") location.assign(first.path);
    };
  }
  offer("insist", mendable && first.isStep, ({ sends }) => sends.put({ ...first, refusal: null, insists: "yes" }));
  offer("reopen", mendable && !first.isStep, ({ sends, drafts }) => [sends.delete(first.order), drafts.put(draftFrom(first))]);
  offer("first", mendable && second, ({ sends }) => [sends.delete(first.order), sends.put({ ...second, follows: first.follows, revision: first.revision })]);
  offer("all", true, ({ sends }) => chain.forEach((send) => sends.delete(send.order)));
  return box;
}

export function start() {
  let drawing = Promise.resolve();
  outbox.listen(({ progress }) => {
    const bar = partOf(sign)("progress");
    if (progress !== undefined) bar.value = progress;
    if (progress === undefined || bar.hidden) drawing = drawing.then(redraw).catch(console.warn);
  });
  addEventListener("beforeunload", (event) => isOnlyInMemory() && event.preventDefault());
  outbox.tell();
}
