// Cards side by side. The address says which and when, so that Back, a reload and a link all work.
const viewer = find("#viewer"), sliders = [new Slider("time"), new Slider("frame")];
let viewed = [], panes = [], isOwnVisit = false, followed, addressTimer;

function addressOf(chosen) {
  const moments = sliders.filter((slider) => slider.panes.length).map(({ axis, value }) => [axis, figure(value)]);
  return `#${new URLSearchParams([...chosen.map((card) => ["show", card.dataset.name]), ...moments])}`;
}

function setAddress(chosen) {
  history.replaceState(null, "", addressOf(chosen));
  followed = location.hash;
}

function openViewer(chosen) {
  isOwnVisit = true;
  location.hash = addressOf(chosen);
}

function closeViewer() {
  clearTimeout(addressTimer);
  if (isOwnVisit) return history.back();
  history.replaceState(null, "", location.pathname + location.search);
  followAddress();
}

async function followAddress() {
  followed = location.hash;
  const asked = new URLSearchParams(followed.slice(1));
  clearTimeout(addressTimer);
  for (const slider of sliders) slider.take([]);
  for (const pane of panes) pane.close();
  viewed = asked.getAll("show").flatMap((name) => cards.filter((card) => card.dataset.name === name && tickOf(card)));
  const common = FACETS.filter((facet) => viewed.every((card) => card.dataset[facet] === viewed[0].dataset[facet]));
  const hasOneLabel = common.includes("variable");
  const opened = (panes = viewed.map((card) => new Pane(card, titleOf(card, common), hasOneLabel ? "" : card.dataset.label)));
  document.documentElement.classList.toggle("viewing", viewed.length > 0);
  find("#stage").replaceChildren(...panes.map((pane) => pane.element));
  if (!viewed.length) {
    isOwnVisit = false;
    return viewer.close();
  }
  const heading = common.map((facet) => viewed[0].dataset[facet]).filter(Boolean).join(" / ");
  find("#viewer h2").replaceChildren(heading, " ", make("span", "faint", hasOneLabel ? viewed[0].dataset.label : ""));
  find("#previous").disabled = !neighbour(-1);
  find("#next").disabled = !neighbour(1);
  if (!viewer.open) viewer.showModal();
  viewer.focus();
  layOut();
  await Promise.all(panes.map((pane) => pane.load()));
  if (opened !== panes) return;
  for (const slider of sliders) {
    const wanted = parseFloat(asked.get(slider.axis));
    slider.take(panes, Number.isNaN(wanted) ? null : wanted);
  }
  layOut();
}

// With the number of columns that makes the pictures largest.
function layOut() {
  const stage = find("#stage"), CAPTION = 36;
  const picture = viewed.map((card) => card.querySelector("img")).find((image) => image?.naturalWidth);
  const aspect = picture ? picture.naturalWidth / picture.naturalHeight : 16 / 9;
  const width = (columns) => Math.min(stage.clientWidth / columns,
    aspect * Math.max(stage.clientHeight / Math.ceil(panes.length / columns) - CAPTION, 100));
  const best = between(1, panes.length).reduce((a, b) => (width(b) >= width(a) ? b : a));
  stage.style.gridTemplateColumns = `repeat(${best}, minmax(0, 1fr))`;
}

// The next card. Of several, the next group's: all of it, or the same cases or variables.
function neighbour(step) {
  if (viewed.length === 1) {
    const all = viewable(document), card = all[all.indexOf(viewed[0]) + step];
    return card && [card];
  }
  const group = viewed[0].closest(".group");
  if (!viewed.every((card) => group.contains(card))) return null;
  const own = (card) => card.querySelector("b").textContent, isAll = viewable(group).length === viewed.length;
  const alike = (other) => viewable(other).filter((card) => isAll || viewed.some((each) => own(each) === own(card)));
  const groups = [...document.querySelectorAll(".group")].filter((other) => other === group || alike(other).length);
  const other = groups[groups.indexOf(group) + step];
  return other && alike(other);
}

function turn(step) {
  const chosen = neighbour(step);
  if (!chosen) return;
  setAddress(chosen);
  followAddress();
}

viewer.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("[type=text]")) return;
  const inUse = sliders.filter((each) => each.panes.length), stride = event.shiftKey ? 10 : 1;
  const slider = inUse.find((each) => each.element.contains(event.target)) ?? inUse[0];
  const action = {
    " ": () => slider?.toggle(),
    ArrowLeft: () => slider?.moveBy(-stride),
    ArrowRight: () => slider?.moveBy(stride),
    Home: () => slider?.moveBy(-Infinity),
    End: () => slider?.moveBy(Infinity),
    ArrowUp: () => turn(-1),
    ArrowDown: () => turn(1),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
// Or the key would also press the button that has the focus.
viewer.onkeyup = (event) => { if (event.key === " ") event.preventDefault(); };
// Browsers limit how often an address may change.
viewer.addEventListener("moved", () => {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => {
    if (location.hash === followed) setAddress(viewed);  // else the user has just gone back
  }, 300);
});
viewer.onclose = () => { if (viewed.length && !viewer.open) closeViewer(); };
find("#close").onclick = () => viewer.close();
find("#previous").onclick = () => turn(-1);
find("#next").onclick = () => turn(1);
window.onresize = () => viewer.open && layOut();
window.onhashchange = followAddress;
followAddress();
