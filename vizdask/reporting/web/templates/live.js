"use strict";
// Text goes into the page only as text nodes, so that no name or label can become markup.
const ABSENT = "–", POLL_MS = 1000, MOST_RENDERS = 2000;
const find = (selector) => document.querySelector(selector);
const cells = [];
let chosen = null;  // the render whose frame is shown large; else the one drawn last

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function bar(part) {
  const filled = make("i", "");
  filled.style.width = `${Math.min(100 * part, 100)}%`;
  return make("div", "bar", filled);
}

function table(columns, rows) {
  const line = (tag, values) => make("tr", "", ...values.map((v) => make(tag, "", v ?? ABSENT)));
  return make("table", "", make("thead", "", line("th", columns)),
    make("tbody", "", ...rows.map((row) => line("td", row))));
}

function memory(bytes) {
  if (bytes == null) return ABSENT;
  const gb = bytes / 2 ** 30;
  return gb < 1 ? `${Math.round(gb * 1024)} MB` : `${+gb.toFixed(gb < 100 ? 1 : 0)} GB`;
}

function duration(seconds) {
  const s = Math.round(seconds), m = Math.floor(s / 60);
  return s < 60 ? `${s} s` : m < 60 ? `${m} min ${s % 60} s` : `${Math.floor(m / 60)} h ${m % 60} min`;
}

const withUnit = (value, unit) => (value == null ? ABSENT : `${Math.round(value)}${unit}`);
const frameUrl = (index, render) => `vizdask/frame/${index}?at=${render.drawn_at}`;
const hasFrame = (render) => render.drawn_at || (render.frames && render.state === "done");

// A section is drawn again only when its data has changed, so that selected text stays selected.
const shown = {};
function fill(selector, data, draw) {
  const text = JSON.stringify(data);
  if (shown[selector] !== text) find(selector).replaceChildren(...draw());
  shown[selector] = text;
}

function showProgress(run) {
  const parts = run.campaign.split("/"), name = parts.pop().replace(/\.ya?ml$/, "");
  find("#title").textContent = name === "vizdask" ? parts.pop() : name;
  document.title = `${Math.floor(100 * run.fraction)}% · vizdask`;
  showState(run.state, run.state);
  find("#total i").style.width = `${100 * run.fraction}%`;
  const figures = [
    [`${Math.floor(100 * run.fraction)}%`, "done"],
    [run.seconds_left == null ? ABSENT : duration(run.seconds_left), "remaining"],
    [duration(run.seconds), "so far"],
    ...(run.frames.total ? [[`${run.frames.done.toLocaleString()} of ${run.frames.total.toLocaleString()}`, "frames"]] : []),
    ...Object.entries(run.tasks).map(([state, count]) => [count.toLocaleString(), `tasks ${state}`]),
    [run.retries, "retries"],
  ];
  fill("#figures", figures, () => figures.map(([value, word]) => make("div", "", make("b", "", value), word)));
  fill("#waiting", run.waiting, () => run.waiting.map((line) => make("p", "faint",
    `${line.tasks.toLocaleString()} ${line.stage ?? ""} ${line.tasks > 1 ? "tasks" : "task"} waiting: ${line.why}.`)));
}

function showState(className, text) {
  Object.assign(find("#state"), { className: `state ${className}`, textContent: text });
}

function layOutRenders(renders) {
  const views = [...new Set(renders.map((render) => render.view))], rows = new Map();
  const heading = (text, title) => Object.assign(make("th", "clip", text), { title });
  renders.forEach((render, index) => {
    if (!rows.has(render.variable)) {
      const name = heading(render.variable, render.label ?? render.variable);
      rows.set(render.variable, make("tr", "", name, ...views.map(() => make("td", ""))));
    }
    cells[index] = make("div", "render", make("div", "picture"), make("div", ""));
    cells[index].onclick = () => { chosen = chosen === index ? null : index; };
    rows.get(render.variable).children[1 + views.indexOf(render.view)].append(cells[index]);
  });
  const top = make("tr", "", make("th", ""), ...views.map((view) => heading(view, view)));
  find("#renders table").style.minWidth = `${112 + 82 * views.length}px`;
  find("#renders table").append(make("thead", "", top), make("tbody", "", ...rows.values()));
}

function showRenders(renders) {
  if (!cells.length) layOutRenders(renders);
  let newest = null;
  renders.forEach((render, index) => {
    if (hasFrame(render) && (newest === null || render.drawn_at > renders[newest].drawn_at)) newest = index;
    const cell = cells[index], version = `${render.state} ${render.done} ${render.drawn_at}`;
    if (cell.dataset.version === version) return;
    cell.dataset.version = version;
    cell.className = `render ${render.stage} ${render.state}`;
    const part = render.frames ? render.done / render.frames : +(render.state === "done");
    const text = render.frames && render.state !== "failed" ? `${render.done}/${render.frames}` : render.state;
    cell.lastChild.replaceChildren(make("div", "clip", text), bar(part));
    if (hasFrame(render)) {
      if (!cell.firstChild.firstChild) cell.firstChild.append(Object.assign(new Image(), { loading: "lazy", alt: "" }));
      cell.querySelector("img").src = frameUrl(index, render);
    }
  });
  const index = chosen !== null && hasFrame(renders[chosen]) ? chosen : newest;
  if (index === null) return;
  const render = renders[index], image = find("#latest img");
  if (image.getAttribute("src") === frameUrl(index, render) || !image.complete) return;
  image.onload = () => {
    find("#latest").hidden = false;
    find("#latest h2").textContent = `Latest frame: ${render.view} / ${render.variable}`
      + (render.label ? ` · ${render.label}` : "");
  };
  image.src = frameUrl(index, render);
}

function drawWorker(worker, node) {
  const part = (worker.memory_bytes ?? 0) / worker.share_bytes;
  const task = worker.task ?? (worker.is_connected ? "idle" : "starting");
  const box = make("div", `worker ${worker.stage} ${worker.task ? "" : "idle"} ${part > 0.9 ? "full" : ""}`,
    make("div", "clip", task.split("/").reverse().join(" · ")),
    make("div", "clip faint", memory(worker.memory_bytes)),
    make("div", "clip faint", worker.gpu == null ? (worker.memory_bytes == null ? ABSENT : "no GPU") : `GPU ${worker.gpu}`), bar(part));
  box.style.width = `${Math.floor(1e4 * worker.share_bytes / node.usable_bytes) / 100}%`;
  box.title = [`${worker.stage} worker ${worker.index}, ${worker.threads} threads`, task, worker.doing,
    `${memory(worker.memory_bytes)} of ${memory(worker.share_bytes)}`,
    `CPU ${withUnit(worker.cpu_percent, "%")}`].filter(Boolean).join("\n");
  return box;
}

function drawNode(node) {
  const shares = new Map();
  for (const worker of node.workers) {
    const share = `${memory(worker.share_bytes)} ${worker.stage}`;
    shares.set(share, (shares.get(share) ?? 0) + 1);
  }
  const sum = [...shares].map(([share, count]) => `${count} × ${share}`).join(" + ");
  return make("div", "node", make("b", "", node.name),
    make("span", "faint", ` ${node.partition} · ${sum} of ${memory(node.usable_bytes)}`),
    make("div", "barricade", ...node.workers.map((worker) => drawWorker(worker, node))));
}

function showCluster(run) {
  fill("#nodes div", run.nodes, () => run.nodes.length ? run.nodes.map(drawNode) : [make("p", "faint", "No job is running.")]);
  find("#gpus").hidden = !run.gpus.length;
  fill("#gpus div", run.gpus, () => [table(["Node", "GPU", "Load", "Memory", "Heat", "Power", "Errors"],
    run.gpus.map((gpu) => [gpu.node, `${gpu.index} · ${gpu.name ?? "unknown to NVML"}`, withUnit(gpu.load, "%"),
      memory(gpu.memory_used), withUnit(gpu.celsius, " °C"), withUnit(gpu.watts, " W"),
      make("span", gpu.error || gpu.ecc_errors ? "bad" : "", gpu.error ?? withUnit(gpu.ecc_errors, " ECC"))]))]);
  const order = ["pending", "running", "ending", "ended"];
  const jobs = run.jobs.filter((job) => job.id).sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  find("#jobs").hidden = !jobs.length;
  fill("#jobs div", jobs, () => [table(["Job", "Partition", "Workers", "State", "Node or reason"],
    jobs.map((job) => [job.id, job.partition, `${job.workers} ${job.stage}`, job.state, job.reason ?? job.node]))]);
  fill("#decisions div", run.decisions, () => [...run.decisions].reverse().map((decision) => make("p", "words",
    make("span", "faint", `${new Date(1000 * decision.time).toLocaleTimeString([], { hour12: false })} `), decision.text)));
  find("#problems").hidden = !run.failures.length && !run.warnings.length;
  fill("#problems div", [run.failures, run.warnings], () => [
    ...run.failures.map((failure) => make("p", "words bad", `${failure.outputs.join(", ") || failure.name}: ${failure.why}`)),
    ...run.warnings.map((warning) => make("p", "words warn", warning))]);
}

async function poll() {
  if (!document.hidden) {
    const run = await fetch("vizdask/state").then((reply) => reply.json()).catch(() => null);
    if (run) {
      showProgress(run);
      showRenders(run.renders.slice(0, MOST_RENDERS));
      showCluster(run);
    } else {
      showState("", "no answer: the run has ended, or the tunnel has. See index.html in its output.");
    }
  }
  setTimeout(poll, POLL_MS);
}
poll();
