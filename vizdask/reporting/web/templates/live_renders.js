// The table of variables and views, and their pictures.
const MOST_RENDERS = 2000;
const cells = new Map();  // by name: its button, its render, and when its picture was drawn
let chosen = null;  // the name whose frame is shown large; else that of the one drawn last

const nameOf = (render) => `${render.view}/${render.variable}`;

function layOutRenders(renders) {
  const views = [...new Set(renders.map((render) => render.view))], rows = new Map();
  const heading = (text, title) => Object.assign(make("th", "", make("div", "", text)), { title });
  for (const render of renders) {
    if (!rows.has(render.variable)) {
      const name = heading(render.variable, render.label ?? render.variable);
      rows.set(render.variable, make("tr", "", name, ...views.map(() => make("td", ""))));
    }
    if (!cells.has(nameOf(render))) cells.set(nameOf(render), newCell(nameOf(render)));
    rows.get(render.variable).children[1 + views.indexOf(render.view)].append(cells.get(nameOf(render)).button);
  }
  const top = make("tr", "", make("th", ""), ...views.map((view) => heading(view, view)));
  return [make("thead", "", top), make("tbody", "", ...rows.values())];
}

function newCell(name) {
  const image = Object.assign(new Image(), { alt: "", hidden: true });
  const button = make("button", "render", image, make("div", "progress"));
  button.ariaPressed = "false";
  button.onclick = () => choose(chosen === name ? null : name);
  button.onkeydown = moveFocus;
  return { name, button, image };
}

function choose(name) {
  chosen = name;
  for (const cell of cells.values()) cell.button.ariaPressed = String(cell.name === chosen);
  showLarge();
  find("#latest").scrollIntoView({ block: "nearest" });
  loadPictures();
}

function moveFocus(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!step || event.altKey) return;
  event.preventDefault();
  let cell = event.currentTarget.parentNode;
  do {
    cell = find("#renders table").rows[cell.parentNode.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  } while (cell && !cell.querySelector("button"));
  cell?.querySelector("button").focus();
}

function showRenders(run) {
  const renders = run.renders.slice(0, MOST_RENDERS), names = new Set(renders.map(nameOf));
  for (const name of cells.keys()) if (!names.has(name)) cells.delete(name);
  fill("#renders table", [...names], () => layOutRenders(renders));
  for (const render of renders) {
    const cell = cells.get(nameOf(render));
    const state = render.state === "waiting" && run.state !== "running" ? "not done" : render.state;
    const count = `${render.done}/${render.frames}`, version = `${state} ${count}`;
    cell.render = render;
    if (cell.version === version) continue;
    cell.version = version;
    cell.button.className = `render ${render.stage} ${render.state}`;
    cell.button.ariaLabel = `${cell.name}: ${render.frames ? version : state}`;
    const lines = [...(render.frames ? [count] : []), ...(!render.frames || state === "failed" ? [state] : [])];
    cell.button.lastChild.replaceChildren(...lines.map((line) => make("div", "", line)),
      bar(render.frames ? render.done / render.frames : +(state === "done")));
  }
}

function newest(among) {
  return among.reduce((best, cell) => (best && best.render.drawn_at >= cell.render.drawn_at ? best : cell), null);
}

function showLarge() {
  const cell = cells.get(chosen) ?? newest([...cells.values()].filter((each) => each.image.src));
  find("#latest").hidden = !cell;
  if (!cell) return;
  const { view, variable, label, frames } = cell.render, image = find("#latest img");
  const heading = `${!cell.image.src ? "No picture" : frames ? "Latest frame" : "Plot"}: ${view} / ${variable}${label ? ` · ${label}` : ""}`;
  fill("#latest h2", heading, () => [heading]);
  image.hidden = !cell.image.src;
  if (cell.image.src && image.src !== cell.image.src) image.src = cell.image.src;
}

function setPicture(cell, jpeg) {
  const earlier = cell.image.src;
  Object.assign(cell.image, { src: URL.createObjectURL(jpeg), hidden: false });
  showLarge();
  if (earlier) setTimeout(() => URL.revokeObjectURL(earlier), 10_000);  // it may still be loading
}

// The outdated pictures that are in view: the large one, and then those that have waited longest.
function wantedPictures() {
  const drawn = [...cells.values()].filter((cell) => cell.render.has_picture);
  const large = cells.get(chosen) ?? newest(drawn), box = find("#renders .scroll").getBoundingClientRect();
  const isInView = ({ top, bottom, left, right }) => bottom > box.top && top < box.bottom && right > box.left && left < box.right;
  const rank = (cell) => (cell === large ? -2 : cell.pictureAt ?? -1);
  return drawn.filter((cell) => cell.pictureAt !== cell.render.drawn_at
    && (cell === large || isInView(cell.button.getBoundingClientRect()))).sort((a, b) => rank(a) - rank(b));
}
