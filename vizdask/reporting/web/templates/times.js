// The frames' times, from the plan's timelines.
const TIMELINES = new Map(Object.entries(JSON.parse(find("#gallery").dataset.timelines)));
const figure = (value) => String(+value.toPrecision(9));
const prefixOf = (timeline) => (timeline.counts_steps ? "step" : "t =");

// A later span overrides an earlier one.
function timeAt(timeline, position) {
  const span = timeline?.spans.findLast(([first, last]) => first <= position && position <= last);
  if (!span) return undefined;
  const [first, last, start, end] = span, interval = (end - start) / (last - first || 1);
  const time = start + (position - first) * interval;
  return Math.abs(time) < 1e-6 * interval ? 0 : time;
}

// The index among rising values. Of two that are as near, it is the earlier.
function nearest(values, wanted) {
  const after = values.findIndex((value) => value >= wanted);
  if (after < 0) return values.length - 1;
  return after && wanted - values[after - 1] <= (values[after] - wanted) * (1 + 1e-9) ? after - 1 : after;
}
