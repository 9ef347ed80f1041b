// One card in the viewer, and how it finds and shows a frame.
const fresh = (address) => `${address}?${find("#gallery").dataset.version}`;
const between = (first, last) => Array.from({ length: last - first + 1 }, (_, n) => first + n);
const settled = (element, event) => new Promise((resolve, reject) => {
  element[`on${event}`] = resolve;
  element.onerror = element.onabort = reject;
});

// A server that knows no ranges, as Python's, cannot seek. It answers with all of the movie, which is then kept.
async function seekable(address, signal) {
  if (location.protocol === "file:") return address;
  const reply = await fetch(address, { headers: { Range: "bytes=0-0" }, signal });
  return reply.status === 200 ? URL.createObjectURL(await reply.blob()) : address;
}

class Pane {
  axis = null;  // "time", or "frame" if its frames have no times; null for a still
  values = [];  // each frame's, on that axis
  #closing = new AbortController();

  constructor(card, title, label) {
    this.player = JSON.parse(card.dataset.player ?? "null");
    this.isMovie = Boolean(this.player && !this.player.folder);
    this.link = card.querySelector(".file").cloneNode(true);
    this.moment = make("span", "moment");
    this.content = make(this.isMovie ? "video" : "img", "");
    const name = make("span", "clip", make("b", "", title), " ", make("span", "faint", label));
    const remarks = [...card.querySelectorAll(".remarks > :is(.warn, .bad)")].map((line) => make("p", line.className, line.textContent));
    const caption = make("figcaption", "", make("div", "row", name, this.moment, this.link), make("div", "remarks", ...remarks));
    this.element = make("figure", "", this.content, caption);
    name.title = card.dataset.name;
    if (card.matches(".plot")) this.content.src = fresh(this.link.href);
  }

  async load() {
    if (!this.player) return;
    let positions = this.player.positions.flatMap((span) => between(...span));
    let timeline = TIMELINES.get(this.player.timeline);
    if (this.isMovie) {
      const count = await this.#openMovie().catch(() => this.#fail("This movie is missing, or the browser cannot play it."));
      if (!count) return;
      // Beside a solver a movie lags behind the plan. Any other that disagrees has unknown steps.
      if (count < positions.length && this.player.is_growing) positions = positions.slice(0, count);
      if (count !== positions.length) [positions, timeline] = [between(0, count - 1), null];
    }
    const found = positions.map((position) => timeAt(timeline, position)), times = found.includes(undefined) ? null : found;
    Object.assign(this, { positions, values: times ?? positions, axis: times ? "time" : positions.length > 1 ? "frame" : null });
    this.prefix = times ? prefixOf(timeline) : "frame";
    if (!this.axis) await this.#draw(0);
  }

  async #openMovie() {
    Object.assign(this.content, { muted: true, preload: "auto", playsInline: true, loop: true });
    this.moment.textContent = "Loading…";
    this.content.src = await seekable(fresh(this.link.href), this.#closing.signal);
    await settled(this.content, "loadeddata");
    this.moment.textContent = "";
    return Math.round(this.content.duration * this.player.fps);
  }

  // The caption changes only once the picture has.
  async show(wanted, tolerance) {
    const index = nearest(this.values, wanted);
    if (await this.#draw(index)) this.caption(index, Math.abs(this.values[index] - wanted) > tolerance);
  }

  caption(index, isOther) {
    this.moment.textContent = `${isOther ? "nearest: " : ""}${this.prefix} ${figure(this.values[index])}`;
    this.moment.className = "moment";
    this.element.classList.toggle("nearest", isOther);
  }

  async #draw(index) {
    if (index === this.shown) return true;
    const done = settled(this.content, this.isMovie ? "seeked" : "load");
    if (this.isMovie) this.content.currentTime = (index + 0.5) / this.player.fps;
    else {
      this.link.href = new URL(`${String(this.positions[index]).padStart(6, "0")}.png`, this.link.href);
      this.content.src = fresh(this.link.href);
    }
    this.shown = await done.then(() => index, () => this.#fail("This frame is missing or damaged."));
    return this.shown === index;
  }

  #fail(why) {
    Object.assign(this.moment, { textContent: why, className: "moment bad" });
  }

  close() {
    this.#closing.abort();
    if (!this.isMovie) return;
    URL.revokeObjectURL(this.content.src);
    this.content.removeAttribute("src");
    this.content.load();  // frees its decoder
  }
}
