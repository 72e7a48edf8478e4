// The live focus guide. One frame is on its way at a time, so a slow server drops frames and never lags behind.

import { fromBase64, isShown, Question, Result } from "./common.js";
import { ask, pause } from "./requests.js";
import { language, say, write } from "./words.js";

const GUIDE_SIDE = 640;
const SHORTEST_FRAME_MS = 66;
const RECENT_SECONDS = 5;
const FRESH_MS = 2000; // advice on an older frame is about where the camera used to point
const STALLED_MS = 8000;
const REAR_CAMERA = { video: { facingMode: "environment", width: { ideal: 1920 }, height: { ideal: 1440 } } };

function draw(source, side = Infinity, canvas = document.createElement("canvas")) {
  const [width, height] = [source.videoWidth ?? source.width, source.videoHeight ?? source.height];
  const scale = Math.min(1, side / Math.max(width, height));
  Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(source, 0, 0, canvas.width, canvas.height);
  return canvas;
}

// Not toBlob, which waits for the browser to be idle.
function jpeg(canvas, name) {
  return new File([fromBase64(canvas.toDataURL("image/jpeg", 0.92).split(",")[1])], name);
}

/** The best frame of each of the last few seconds. */
class Recent {
  #bySecond = new Map();

  add(frame, taken, { cervix, quality, faults }) {
    const rank = 4 * Boolean(cervix) + 2 * !faults.length - quality.blur_probability;
    const second = Math.floor(taken / 1000);
    if (rank >= (this.#bySecond.get(second)?.rank ?? -Infinity)) this.#bySecond.set(second, { frame, rank });
  }

  /** Undefined once every frame is too old. */
  get best() {
    const now = Math.floor(performance.now() / 1000);
    for (const second of this.#bySecond.keys()) if (second <= now - RECENT_SECONDS) this.#bySecond.delete(second);
    const none = { rank: -Infinity };
    return [...this.#bySecond.values()].reduce((best, next) => (next.rank >= best.rank ? next : best), none).frame;
  }
}

export function start(tab, { onNewWoman }) {
  const find = (selector) => tab.querySelector(selector);
  const [video, box, use] = [find("video"), find(".cx-box"), find(".cx-use")];
  const result = new Result(tab);
  const question = new Question(tab, report);
  let running = new AbortController();
  let photo = null;

  function report() {
    if (photo) result.show([["photo", photo], ["acetic", question.answer]], question.form);
  }

  function setLive(live) {
    const focused = tab.contains(document.activeElement);
    find(".cx-start").hidden = live;
    find(".cx-live").hidden = !live;
    if (focused) find(live ? ".cx-stop" : ".cx-start").focus({ preventScroll: true });
    blank("aim");
    offer(null);
  }

  function gauge(name, share) {
    const meter = find(`meter[name=${name}]`);
    meter.value = share ?? 0;
    meter.nextSibling.value = share == null ? "" : `${Math.round(100 * share)}%`;
  }

  function show({ cervix, quality, faults }) {
    const [x0, y0, x1, y1] = cervix?.box ?? [0, 0, 1, 1];
    box.hidden = !cervix;
    box.style.inset = [y0, 1 - x1, 1 - y1, x0].map((share) => `${100 * share}%`).join(" ");
    box.classList.toggle("cx-faulty", faults.length > 0);
    gauge("sharpness", 1 - quality.blur_probability);
    gauge("glare", quality.glare_fraction);
    const fault = faults[0]?.message;
    write(find(".cx-advice"), cervix ? (fault ?? say("sharp")) : `${say("aim")} ${fault ?? ""}`.trim());
  }

  function blank(word) {
    box.hidden = true;
    gauge("sharpness", null);
    gauge("glare", null);
    write(find(".cx-advice"), say(word));
  }

  async function guide(signal, stream) {
    const recent = new Recent();
    const watched = () => isShown(tab) && !document.hidden && stream.active;
    let advisedOn = performance.now();
    const isFresh = () => performance.now() - advisedOn < FRESH_MS;
    // It runs beside the requests, since a stalled one reports nothing.
    const watchdog = setInterval(() => {
      if (!watched()) return stop();
      if (!isFresh()) blank("waiting");
      offer(recent.best);
    }, 250);
    signal.addEventListener("abort", () => clearInterval(watchdog));
    while (!signal.aborted) {
      const [frame, taken] = [draw(video), performance.now()];
      const fields = [["photo", jpeg(draw(frame, GUIDE_SIDE), "frame.jpg")], ["language", language]];
      const soonest = pause(SHORTEST_FRAME_MS);
      const answer = await ask("focus", fields, signal, STALLED_MS).catch((error) => error);
      if (signal.aborted) return;
      advisedOn = taken;
      if (answer instanceof Error) {
        // A colourless frame, of a wall or a speculum, is refused. The next may be fine.
        blank(answer.refused ? "inColour" : answer.word === "busy" ? "busy" : "waiting");
        if (!answer.refused) await pause(500);
      } else {
        recent.add(frame, taken, answer);
        if (isFresh()) show(answer);
      }
      if (!signal.aborted) offer(recent.best);
      await soonest;
    }
  }

  function offer(frame) {
    use.disabled = !frame;
    if (frame) draw(frame, 128, use.firstChild);
    else use.firstChild.width = 0;
    use.onclick =
      frame &&
      (() => {
        photo = jpeg(frame, "camera.jpg");
        stop();
        report();
      });
  }

  function stop() {
    running.abort();
    setLive(false);
    if (!photo) question.renew(false);
  }

  function clear() {
    photo = null;
    stop();
    result.clear();
  }

  async function film() {
    onNewWoman();
    if (!navigator.mediaDevices) return result.clear("needsHttps");
    const { signal } = (running = new AbortController());
    setLive(true);
    question.renew(true);
    let stream;
    try {
      stream = await navigator.mediaDevices.getUserMedia(REAR_CAMERA);
      signal.throwIfAborted();
      video.srcObject = stream;
      await video.play();
      signal.throwIfAborted();
      find(".cx-live").scrollIntoView();
      await guide(signal, stream);
    } catch {
      if (signal.aborted) return;
      stop();
      result.clear("noCamera");
    } finally {
      stream?.getTracks().forEach((track) => track.stop());
    }
  }

  find(".cx-start").onclick = film;
  find(".cx-stop").onclick = stop;
  return { clear, result };
}
