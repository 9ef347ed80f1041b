// The page's link to its run, which may end, stall, or lose its port to another run.
const POLL_MS = 1000, HIDDEN_POLL_MS = 15_000, PATIENCE_MS = 5000, PICTURE_PATIENCE_MS = 30_000;
let runId = null, heardAt = null, hasEnded = false;
let isPolling = false, isLoading = false, isAwaitingEnd = false, nextPoll = null;

function ask(what, query, patience) {
  const signal = patience ? AbortSignal.timeout(patience) : null;
  return fetch(`vizdask/${what}?${new URLSearchParams(query)}`, { cache: "no-store", signal });
}

function show(run) {
  heardAt = Date.now();
  document.body.classList.remove("old");
  showProgress(run);
  showRenders(run);
  showCluster(run);
}

function showAsOld(state, why) {
  document.body.classList.add("old");
  showState("", state, why + (heardAt ? ` The figures are from ${clock(heardAt)}.` : ""), state);
}

async function poll() {
  if (isPolling || hasEnded) return;
  isPolling = true;
  clearTimeout(nextPoll);
  const reply = await ask("state", {}, PATIENCE_MS).catch((error) => error);
  const run = reply.ok ? await reply.json().catch(() => null) : null;
  isPolling = false;
  if (hasEnded) return;
  nextPoll = setTimeout(poll, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
  if (run?.run && run.run === (runId ??= run.run)) {
    show(run);
    awaitEnd();
    loadPictures();
  } else if (run?.run) {
    location.reload();  // the browser has been given the token of the run that now has the port
  } else if (reply.status === 403) {
    showAsOld("replaced", "Another run has this port now. 'vizdask status' gives its address, and says how this one ended.");
  } else if (isAwaitingEnd && reply.name === "TypeError") {
    showAsOld("ending", "The run has closed its server, and is writing its report.");
  } else {
    showAsOld("no answer", "The tunnel has stalled or closed, or the run has been killed. 'vizdask status' says how it stands.");
  }
}

// The run answers this request as its last act.
async function awaitEnd() {
  if (isAwaitingEnd) return;
  isAwaitingEnd = true;
  const run = await ask("end", { run: runId }).then((reply) => reply.json()).catch(() => null);
  isAwaitingEnd = false;
  if (!run) return;
  hasEnded = true;
  show(run);
  for (const [name, text] of Object.entries(run.pictures)) {
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    if (cells.has(name)) setPicture(cells.get(name), new Blob([bytes], { type: "image/jpeg" }));
  }
  for (const link of document.querySelectorAll("nav a")) link.hidden = true;  // Dask's pages are gone
}

// One at a time, so that pictures never hold up the figures.
async function loadPictures() {
  if (isLoading || document.hidden) return;
  isLoading = true;
  const large = chosen;
  for (const cell of wantedPictures()) {
    if (hasEnded || chosen !== large) break;
    const drawnAt = cell.render.drawn_at;
    const jpeg = await ask("frame", { run: runId, name: cell.name }, PICTURE_PATIENCE_MS)
      .then((reply) => (reply.ok ? reply.blob() : null)).catch(() => null);
    if (!jpeg || hasEnded) break;
    cell.pictureAt = drawnAt;
    if (jpeg.size) setPicture(cell, jpeg);
  }
  isLoading = false;
}

document.addEventListener("visibilitychange", poll);
poll();
