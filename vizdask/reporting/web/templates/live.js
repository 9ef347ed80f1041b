const ABSENT = "–";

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
const noun = (count, one, many = `${one}s`) => (count === 1 ? one : many);
const clock = (ms) => new Date(ms).toLocaleString([], { weekday: "short", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

// A section is drawn again only when its data has changed, so that selected text stays selected.
const shown = {};
function fill(selector, data, draw) {
  const text = JSON.stringify(data);
  if (shown[selector] !== text) find(selector).replaceChildren(...draw());
  shown[selector] = text;
}

function showProgress(run) {
  const isLive = run.state === "running", percent = `${Math.floor(100 * run.fraction)}%`;
  find("#title").textContent = run.name;
  const state = run.following ? "following" : run.state;
  showState(run.state, state, isLive ? run.following ?? "" : howItEnded(run), isLive && !run.following ? percent : state);
  find("#total i").style.width = `${100 * run.fraction}%`;
  const figures = [
    ...(run.following ? [] : [[percent, run.tasks.failed ? "done or failed" : "done"]]),
    ...(isLive && !run.following ? [[run.seconds_left == null ? "unknown" : duration(run.seconds_left), "remaining"]] : []),
    [duration(run.seconds), isLive ? "so far" : "in all"],
    ...(run.frames.total ? [[`${run.frames.done.toLocaleString()} of ${run.frames.total.toLocaleString()}`, noun(run.frames.total, "frame")]] : []),
    ...Object.entries(run.tasks).filter(([state]) => isLive || state !== "running").map(([state, count]) =>
      [count.toLocaleString(), `${noun(count, "task")} ${state === "waiting" && !isLive ? "left" : state}`]),
    [run.retries, noun(run.retries, "retry", "retries")],
  ];
  fill("#figures", figures, () => figures.map(([value, word]) => make("div", "", make("b", "", value), word)));
  fill("#waiting", run.waiting, () => run.waiting.map((line) => make("p", "faint",
    `${line.tasks.toLocaleString()} ${line.stage ?? ""} ${noun(line.tasks, "task")} waiting: ${line.why}.`)));
}

function howItEnded(run) {
  return [`It ended on ${clock(1000 * (run.started + run.seconds))}.`, run.stopped_because,
    run.state !== "done" && "Running again does only what is missing.",
    run.report ? `The gallery and report are ${run.report} on ${run.host}.` : `Results are in ${run.output} on ${run.host}.`,
  ].filter(Boolean).join(" ");
}

function showState(className, text, notice, inTab) {
  Object.assign(find("#state"), { className: `state ${className}`, textContent: text });
  fill("#notice", notice, () => [notice]);
  find("#notice").hidden = !notice;
  document.title = [inTab, find("#title").textContent, "vizdask"].filter(Boolean).join(" · ");
}

function drawWorker(worker, node) {
  const part = (worker.memory_bytes ?? 0) / worker.limit_bytes;
  const task = worker.task ?? (worker.is_connected ? "idle" : "starting");
  const box = make("div", `worker ${worker.stage} ${worker.task ? "" : "idle"} ${part > 0.9 ? "full" : ""}`,
    make("div", "clip", task.split("/").reverse().join(" · ")),
    make("div", "clip faint", memory(worker.memory_bytes)),
    make("div", "clip faint", worker.gpu == null ? (worker.memory_bytes == null ? ABSENT : "no GPU") : `GPU ${worker.gpu}`), bar(part));
  box.style.width = `${Math.floor(1e4 * worker.share_bytes / node.usable_bytes) / 100}%`;
  box.title = [`${worker.stage} worker ${worker.index}, ${worker.threads} ${noun(worker.threads, "thread")}`, task, worker.doing,
    `${memory(worker.memory_bytes)} of ${memory(worker.limit_bytes)}`,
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
  find("#nodes").hidden = run.state !== "running";
  fill("#nodes div", run.nodes, () => run.nodes.length ? run.nodes.map(drawNode) : [make("p", "faint", "No job is running.")]);
  find("#gpus").hidden = !run.gpus.length;
  fill("#gpus div", run.gpus, () => [table(["Node", "GPU", "Load", "Memory", "Heat", "Power", "Errors"],
    run.gpus.map((gpu) => [gpu.node, `${gpu.index} · ${gpu.name ?? "unknown to NVML"}`, withUnit(gpu.load, "%"),
      memory(gpu.memory_used), withUnit(gpu.celsius, " °C"), withUnit(gpu.watts, " W"),
      make("span", gpu.error || gpu.ecc_errors ? "bad" : "", gpu.error ?? withUnit(gpu.ecc_errors, " ECC"))]))]);
  const order = ["pending", "running", "ending", "ended"];
  const jobs = run.jobs.filter((job) => job.id).sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
  find("#jobs").hidden = !jobs.length;
  fill("#jobs div", jobs, () => [table(["Job", "Workers", "State", "Node or reason"],
    jobs.map((job) => [job.id, `${job.workers} ${job.stage} on ${job.partition}`, job.state, job.reason ?? job.node]))]);
  fill("#decisions div", run.decisions, () => [...run.decisions].reverse().map((decision) => make("p", "words",
    make("span", "faint", `${clock(1000 * decision.time)} `), decision.text)));
  find("#problems").hidden = !run.failures.length && !run.warnings.length;
  fill("#problems div", [run.failures, run.warnings], () => [
    ...run.failures.flatMap((failure) => message("bad", `${failure.outputs.join(", ") || failure.name}: ${failure.why}`)),
    ...run.warnings.flatMap((warning) => message("warn", warning))]);
}

// It may end with lines that are quoted from a log.
function message(className, text) {
  const [words, ...quoted] = text.split(/\n  \| ?/);
  return [make("p", `words ${className}`, words), ...(quoted.length ? [make("pre", "", quoted.join("\n"))] : [])];
}
