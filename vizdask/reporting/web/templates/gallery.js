// The cards: their groups, the filter and the ticks.
const FACETS = ["case", "view", "variable"], SETTINGS = ["filter", ...FACETS, "grouping", "across"];
const cards = [...document.querySelectorAll(".card")];
const tickOf = (card) => card.querySelector("[type=checkbox]");
const ticked = () => cards.filter((card) => tickOf(card)?.checked);
const viewable = (within) => [...within.querySelectorAll(".card:not([hidden], .files)")];

function titleOf(card, without = []) {
  const { title, variable } = card.dataset, parts = { ...card.dataset, variable: title };
  const isSaid = (facet) => without.includes(facet) && (facet !== "variable" || title === variable);
  return FACETS.filter((facet) => !isSaid(facet)).map((facet) => parts[facet]).filter(Boolean).join(" / ") || title;
}

function arrange() {
  const facets = find("#grouping").value.split(" "), groups = new Map();
  for (const card of cards) {
    const name = facets.map((facet) => card.dataset[facet]).filter(Boolean).join(" / ");
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(card);
    card.querySelector("b").textContent = titleOf(card, facets);
    card.querySelector("b + span").hidden = facets.includes("variable");
  }
  const inOrder = [...groups], cases = [...find("#case").options].map((option) => option.value);
  if (facets[0] === "case") inOrder.sort(([, [a]], [, [b]]) => cases.indexOf(a.dataset.case) - cases.indexOf(b.dataset.case));
  find("#groups").replaceChildren(...inOrder.map(([name, members]) => {
    const label = facets.includes("variable") ? members[0].dataset.label : "", button = make("button", "");
    const heading = Object.assign(make("h3", "clip", name, " ", make("span", "faint", label)), { title: `${name} ${label}` });
    const group = make("div", "group", make("header", "", heading, button), make("div", "cards", ...members));
    button.onclick = () => openViewer(viewable(group));
    return group;
  }));
}

// A word that is a name means just that, as nearly every label has a p or a u in it.
function matcher(query) {
  const lower = (text) => text.toLowerCase(), named = new Map(), loose = [];
  function nameOf(word) {
    for (const fold of [String, lower]) {
      for (const facet of [...FACETS].reverse()) {
        const option = [...find(`#${facet}`).options].find(({ value }) => value && fold(value) === fold(word));
        if (option) return [facet, option.value];
      }
    }
  }
  for (const word of nameOf(query) ? [query] : query.split(/\s+/)) {
    const [facet, name] = nameOf(word) ?? [];
    if (facet) named.set(facet, [...(named.get(facet) ?? []), name]);
    else loose.push(lower(word));
  }
  return (card) => [...named].every(([facet, names]) => belongs(card, facet, names))
    && loose.every((word) => lower(`${titleOf(card)} ${card.dataset.label}`).includes(word));
}

// A plot that all cases share has no case of its own.
const belongs = (card, facet, names) => !card.dataset[facet] || names.includes(card.dataset[facet]);

function filter() {
  const matches = matcher(find("#filter").value.trim());
  const chosen = FACETS.map((facet) => [facet, find(`#${facet}`).value]).filter(([, name]) => name);
  for (const card of cards) card.hidden = !matches(card) || !chosen.every(([facet, name]) => belongs(card, facet, [name]));
  for (const group of document.querySelectorAll(".group")) {
    const count = viewable(group).length;
    group.hidden = !group.querySelector(".card:not([hidden])");
    Object.assign(group.querySelector("header button"), { hidden: count < 2, textContent: `Compare ${count}` });
  }
  const shown = cards.filter((card) => !card.hidden).length;
  find("#count").textContent = shown < cards.length ? `${shown} of ${cards.length} shown` : "";
}

function update() {
  const count = ticked().length;
  filter();
  for (const card of cards) card.classList.toggle("ticked", Boolean(tickOf(card)?.checked));
  find("#groups").style.setProperty("--across", find("#across").value);
  Object.assign(find("#compare"), { disabled: !count, textContent: count ? `Compare ${count}` : "Tick to compare" });
  find("#untick").hidden = !count;
  remember();
}

// Browsers differ in what they restore, and when. Some have no storage for a page on disk.
function remember() {
  const settings = Object.fromEntries(SETTINGS.map((id) => [id, find(`#${id}`).value]));
  try {
    sessionStorage[location.pathname] = JSON.stringify({ settings, ticks: ticked().map((card) => card.dataset.name) });
  } catch { /* the page then starts afresh */ }
}

function recall() {
  try {
    const { settings, ticks } = JSON.parse(sessionStorage[location.pathname]);
    for (const id of SETTINGS) {
      const control = find(`#${id}`);
      if (!control.options || [...control.options].some(({ value }) => value === settings[id])) control.value = settings[id];
    }
    for (const card of cards.filter(tickOf)) tickOf(card).checked = ticks.includes(card.dataset.name);
  } catch { /* nothing is stored */ }
}

find("#gallery").oninput = ({ target }) => {
  if (target.id === "grouping") arrange();
  update();
};
find("#groups").onclick = (event) => {
  const isModified = event.ctrlKey || event.metaKey || event.shiftKey;
  if (isModified || !event.target.closest(".picture")) return;
  event.preventDefault();
  openViewer([event.target.closest(".card")]);
};
find("#tools").onsubmit = (event) => event.preventDefault();
find("#compare").onclick = () => openViewer(ticked());
find("#untick").onclick = () => {
  for (const card of ticked()) tickOf(card).checked = false;
  update();
};
// Cases may differ in their steps, and so in the times of their pictures.
for (const card of cards.filter(({ dataset }) => dataset.case && dataset.player)) {
  const { timeline, poster } = JSON.parse(card.dataset.player), time = timeAt(TIMELINES.get(timeline), poster);
  if (time !== undefined) card.querySelector(".clip").after(make("small", "faint", `${prefixOf(TIMELINES.get(timeline))} ${figure(time)}`));
}
recall();
arrange();
update();
find("#groups").className = "arranged";
