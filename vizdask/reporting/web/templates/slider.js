// Moves the panes of one axis together. It stops at every value that any of them has.
class Slider {
  panes = [];
  #value = null;  // it outlasts the panes, so that the next ones open at the same moment
  #showing = null;
  #playing = null;

  constructor(axis) {
    this.axis = axis;
    this.element = find(`#${axis}`);
    [this.button, this.range, this.box] = this.element.querySelectorAll("button, input");
    this.button.onclick = () => this.toggle();
    this.range.oninput = () => this.moveTo(+this.range.value);
    this.box.onfocus = () => this.pause();
    this.box.onchange = () => this.moveTo(nearest(this.stops, Number.isNaN(parseFloat(this.box.value)) ? this.#value : parseFloat(this.box.value)));
  }

  take(panes, wanted) {
    this.pause();
    this.#showing = null;
    this.panes = panes.filter((pane) => pane.axis === this.axis);
    this.element.hidden = !this.panes.length;
    if (!this.panes.length) return;
    // Times that differ only by rounding, as in single precision, are one.
    const gaps = this.panes.flatMap(({ values }) => values.slice(1).map((value, n) => value - values[n]));
    const leastGap = gaps.reduce((a, b) => Math.min(a, b), Infinity);
    this.tolerance = (value) => Math.min(1e-6 * Math.abs(value), 1e-2 * leastGap);
    const all = this.panes.flatMap((pane) => pane.values).sort((a, b) => a - b);
    this.stops = all.filter((value, n) => !n || value - all[n - 1] > this.tolerance(value));
    this.range.max = this.stops.length - 1;
    this.range.disabled = this.button.disabled = this.stops.length < 2;
    this.element.querySelector("span").textContent = this.panes[0].prefix;
    this.element.querySelector("output").textContent = `${figure(this.stops[0])} to ${figure(this.stops.at(-1))}`;
    wanted ??= this.#value ?? this.stops[Math.floor(this.stops.length * 2 / 3)];  // flows start dull
    this.moveTo(nearest(this.stops, wanted));
  }

  get value() { return this.#value; }

  moveBy(count) { this.moveTo(Math.min(Math.max(+this.range.value + count, 0), this.stops.length - 1)); }

  moveTo(index) {
    this.pause();
    this.#point(index);
    this.#show();
  }

  #point(index) {
    this.range.value = index;
    this.#value = this.stops[index];
    this.box.value = this.range.ariaValueText = figure(this.#value);
    this.element.dispatchEvent(new Event("moved", { bubbles: true }));
  }

  // A drag asks for frames faster than they load, so those between are left out.
  #show() {
    const panes = this.panes, catchUp = async () => {
      let value;
      do {
        value = this.#value;
        await Promise.all(panes.map((pane) => pane.show(value, this.tolerance(value))));
      } while (panes === this.panes && value !== this.#value);
      if (panes === this.panes) this.#showing = null;
    };
    return (this.#showing ??= catchUp());
  }

  async toggle() {
    if (this.#playing) return this.moveBy(0);
    if (this.button.disabled) return;
    const playing = (this.#playing = new AbortController()), [first, ...others] = this.panes;
    this.button.textContent = "Pause";
    await this.#showing;
    if (playing.signal.aborted) return;
    if (first.isMovie && !others.length) this.#run(first, playing.signal);
    else this.#step(playing.signal);
  }

  pause() {
    this.#playing?.abort();
    this.#playing = null;
    this.button.textContent = "Play";
  }

  // A lone movie runs by itself, which is smoother than seeking.
  #run(pane, signal) {
    const video = pane.content, follow = () => {
      if (signal.aborted) return;
      const index = Math.min(Math.floor(video.currentTime * pane.player.fps), this.stops.length - 1);
      if (index !== +this.range.value) this.#point(index);
      pane.caption(index, false);
      requestAnimationFrame(follow);
    };
    pane.shown = null;
    signal.onabort = () => video.pause();
    video.play().then(follow, () => {});
  }

  // Several go frame by frame, as they would drift apart.
  async #step(signal) {
    const longest = Math.max(...this.panes.map((pane) => pane.values.length));
    const rest = 1000 / this.panes[0].player.fps * longest / this.stops.length;
    while (!signal.aborted) {
      this.#point((+this.range.value + 1) % this.stops.length);
      await Promise.all([this.#show(), new Promise((resolve) => setTimeout(resolve, rest))]);
    }
  }
}
