"use strict";
const find = (selector) => document.querySelector(selector);
const cards = [...document.querySelectorAll(".cards figure")];
const ticked = () => cards.filter((card) => card.querySelector(":checked"));
const scrub = find("#scrub");
let movies = [], timer = null;

function filter() {
  const words = find("#filter").value.toLowerCase().split(/\s+/), view = find("#view").value;
  for (const card of cards) {
    const text = `${card.dataset.name} ${card.dataset.label}`.toLowerCase();
    const inView = !view || card.closest(".view").dataset.view === view;
    card.hidden = !inView || !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll(".view")) {
    group.hidden = !group.querySelector("figure:not([hidden])");
  }
  const shown = cards.filter((card) => !card.hidden).length, count = ticked().length;
  find("#count").textContent = `${shown} of ${cards.length} shown. Click a movie to play it.`;
  find("#compare").disabled = !count;
  find("#compare").textContent = count ? `Play ${count} in step` : "Play in step";
}

// A movie lacks the steps that its variable skipped, so its own frames are counted up to this one.
function frameAt(spans, position) {
  const count = spans.reduce((sum, [first, last]) => sum + Math.max(Math.min(last, position) - first + 1, 0), 0);
  return Math.max(count - 1, 0);
}

function show() {
  for (const { video, spans, fps } of movies) video.currentTime = (frameAt(spans, +scrub.value) + 0.5) / fps;
  find("#frame").textContent = `frame ${scrub.value} of ${scrub.min} to ${scrub.max}`;
}

// Playing steps all movies frame by frame. Left to run by themselves, they would drift apart.
function play(on) {
  clearInterval(timer);
  timer = !on ? null : setInterval(() => {
    if (movies.some(({ video }) => video.seeking)) return;
    scrub.value = +scrub.value < +scrub.max ? +scrub.value + 1 : scrub.min;
    show();
  }, 1000 / movies[0].fps);
  find("#play").textContent = on ? "Pause" : "Play";
}

function openTogether() {
  movies = ticked().map((card) => {
    const [figure, video, caption] = ["figure", "video", "figcaption"].map((tag) => document.createElement(tag));
    Object.assign(video, { src: card.querySelector("video").src, muted: true, preload: "auto" });
    caption.textContent = card.dataset.name;
    figure.append(video, caption);
    return { figure, video, spans: JSON.parse(card.dataset.positions), fps: +card.dataset.fps };
  });
  find("#stage").replaceChildren(...movies.map((movie) => movie.figure));
  find("#stage").style.gridTemplateColumns = `repeat(${Math.ceil(Math.sqrt(movies.length))}, minmax(0, 1fr))`;
  const ends = movies.flatMap((movie) => movie.spans.flat());
  Object.assign(scrub, { min: Math.min(...ends), max: Math.max(...ends), value: 0 });
  find("#together").showModal();
  show();
}

// Hundreds of sets of controls would slow the page, so a movie gets its own when it is first played.
for (const video of document.querySelectorAll(".cards video")) {
  const start = (event) => {
    if (video.controls || (event.key && event.key !== "Enter")) return;
    event.preventDefault();
    video.controls = true;
    video.play().catch(() => {});
  };
  Object.assign(video, { onclick: start, onkeydown: start });
  video.style.cursor = "pointer";
}
find("#gallery").oninput = filter;
find("#compare").onclick = openTogether;
find("#play").onclick = () => play(timer === null);
find("#close").onclick = () => find("#together").close();
find("#together").onclose = () => { play(false); find("#stage").replaceChildren(); };
scrub.oninput = show;
filter();
