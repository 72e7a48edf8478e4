// The live focus guide. One frame is on its way at a time, so a slow server drops frames and never lags behind.

import { ask, fromBase64, isShown, pause, Question, Result } from "./common.js";

const GUIDE_SIDE = 640;
const SHORTEST_FRAME_MS = 66;
const RECENT_SECONDS = 5;
const AIM = "Point the camera at the cervix.";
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

  add(frame, { cervix, quality, faults }) {
    const rank = 4 * Boolean(cervix) + 2 * !faults.length - quality.blur_probability;
    const now = Math.floor(performance.now() / 1000);
    if (rank >= (this.#bySecond.get(now)?.rank ?? -Infinity)) this.#bySecond.set(now, { frame, rank });
  }

  /** Undefined once every frame is too old. */
  get best() {
    const now = Math.floor(performance.now() / 1000);
    for (const second of this.#bySecond.keys()) if (second <= now - RECENT_SECONDS) this.#bySecond.delete(second);
    const none = { rank: -Infinity };
    return [...this.#bySecond.values()].reduce((best, next) => (next.rank >= best.rank ? next : best), none).frame;
  }
}

export function start(tab) {
  const find = (selector) => tab.querySelector(selector);
  const [video, box, use] = [find("video"), find(".cx-box"), find(".cx-use")];
  const result = new Result(tab);
  const question = new Question(tab, report);
  let running = new AbortController();
  let photo = null;

  function report() {
    if (photo) result.show([["photo", photo], ["acetic", question.use()]], question.form);
  }

  function setLive(live) {
    find(".cx-start").hidden = live;
    find(".cx-stop").hidden = find(".cx-live").hidden = !live;
    box.hidden = true;
    withdraw();
  }

  function gauge(name, share) {
    const meter = find(`meter[name=${name}]`);
    meter.value = share;
    meter.nextSibling.value = `${Math.round(100 * share)}%`;
  }

  function show({ cervix, quality, faults }) {
    const [x0, y0, x1, y1] = cervix?.box ?? [0, 0, 1, 1];
    box.hidden = !cervix;
    box.style.inset = [y0, 1 - x1, 1 - y1, x0].map((share) => `${100 * share}%`).join(" ");
    box.classList.toggle("cx-faulty", faults.length > 0);
    gauge("sharpness", 1 - quality.blur_probability);
    gauge("glare", quality.glare_fraction);
    advise(cervix ? (faults[0]?.message ?? "Sharp and well lit.") : `${AIM} ${faults[0]?.message ?? ""}`.trim());
  }

  function advise(advice) {
    if (find(".cx-advice").textContent !== advice) find(".cx-advice").textContent = advice;
  }

  async function guide(signal) {
    const recent = new Recent();
    while (!signal.aborted && isShown(tab) && !document.hidden && video.srcObject.active) {
      const frame = draw(video);
      const asked = ask("focus", [["photo", jpeg(draw(frame, GUIDE_SIDE), "frame.jpg")]], signal);
      const soonest = pause(SHORTEST_FRAME_MS);
      try {
        const focus = await asked;
        signal.throwIfAborted();
        show(focus);
        recent.add(frame, focus);
      } catch (error) {
        // A colourless frame, of a wall or a speculum, is refused. The next may be fine.
        if (!error.busy && !error.refused) throw error;
        box.hidden = true;
        gauge("sharpness", 0);
        gauge("glare", 0);
        advise(error.busy ? error.message : `${AIM} The picture must be in colour.`);
        if (error.busy) await pause(500);
      }
      signal.throwIfAborted();
      offer(recent.best);
      await soonest;
    }
  }

  function withdraw() {
    use.disabled = true;
    use.onclick = null;
    use.firstChild.width = 0;
  }

  function offer(frame) {
    if (!frame) return withdraw();
    draw(frame, 128, use.firstChild);
    use.disabled = false;
    use.onclick = () => {
      stop();
      photo = jpeg(frame, "camera.jpg");
      report();
    };
  }

  function stop() {
    running.abort();
    setLive(false);
  }

  async function film() {
    photo = null;
    question.renew();
    result.clear();
    if (!navigator.mediaDevices) return result.clear("Browsers allow the live camera only over HTTPS or on localhost.");
    const { signal } = (running = new AbortController());
    setLive(true);
    let stream;
    try {
      stream = await navigator.mediaDevices.getUserMedia(REAR_CAMERA);
      signal.throwIfAborted();
      video.srcObject = stream;
      await video.play();
      find(".cx-live").scrollIntoView({ block: "nearest" });
      await guide(signal);
    } catch (error) {
      const fix = stream ? error.message : "Connect a camera, and allow this page to use it.";
      if (!signal.aborted) result.clear(`The camera guide stopped. ${fix}`);
    } finally {
      stream?.getTracks().forEach((track) => track.stop());
      if (!signal.aborted) stop();
    }
  }

  find(".cx-start").onclick = film;
  find(".cx-stop").onclick = stop;
  tab.dataset.ready = "";
}
