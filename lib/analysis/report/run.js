// The run, from the JSON that html.cpp writes, as a row of steps: each is a subgraph, or the host's
// nodes between two.

const report = JSON.parse(byId("data").textContent);
const { figures, nodes, subgraphs, texts } = report;
const nodeCount = nodes.name.length;

// What `nodes.subgraph` holds for a node that is in none.
const ON_HOST = -1;
const FUSED_BEFORE = -2;

const lanes = [{ name: "host", colour: "--host" }];

function laneOf(place) {
  if (place === ON_HOST) return 0;
  const name = place === FUSED_BEFORE ? "fused before" : texts[subgraphs[place].backend];
  const known = lanes.findIndex((lane, index) => index > 0 && lane.name === name);
  if (known >= 0) return known;
  const colour = place === FUSED_BEFORE ? "--before" : `--backend-${(lanes.length - 1) % 5}`;
  return lanes.push({ name, colour }) - 1;
}

const toPort = ([name, type, bytes, exact, weight]) =>
  ({ name: texts[name], type: texts[type], bytes, exact, weight });
const bytesOf = (ports, weights) =>
  ports.reduce((sum, [, , bytes, , weight]) => sum + (Boolean(weight) === weights ? bytes : 0), 0);

function listSteps() {
  const all = [];
  for (let first = 0, end = 0; first < nodeCount; first = end) {
    const place = nodes.subgraph[first];
    while (end < nodeCount && nodes.subgraph[end] === place) end++;
    const subgraph = subgraphs[place];
    const step = { index: all.length, first, end, subgraph, lane: laneOf(place) };
    step.bytesIn = subgraph ? bytesOf(subgraph.inputs, false) : 0;
    step.bytesOut = subgraph ? bytesOf(subgraph.outputs, false) : 0;
    // A lone host node must stay visible beside a subgraph of thousands.
    step.left = all.at(-1)?.right ?? 0;
    step.right = step.left + 1 + Math.sqrt(end - first);
    if (subgraph) subgraph.step = step;
    all.push(step);
  }
  return all;
}

const steps = listSteps();
const fullWidth = steps.at(-1)?.right ?? 1;
const stepName = (step) => step.subgraph?.name ?? lanes[step.lane].name;

/** The step that covers `position`, or the nearest. */
function stepAt(position) {
  let low = 0;
  for (let high = steps.length - 1; low < high; ) {
    const middle = (low + high) >> 1;
    if (steps[middle].right <= position) low = middle + 1;
    else high = middle;
  }
  return steps[low];
}

/** "12 MatMul, 6 Add, ...", or the bare name of a lone node's operator. */
function operatorsIn(step, most) {
  if (!step.operators) {
    const counts = new Map();
    for (const op of nodes.op.slice(step.first, step.end)) counts.set(op, (counts.get(op) ?? 0) + 1);
    step.operators = [...counts].sort((a, b) => b[1] - a[1]);
  }
  const shown = step.operators.slice(0, most)
    .map(([op, count]) => (count === 1 ? texts[op] : `${commas(count)} ${texts[op]}`));
  return shown.join(", ") + (step.operators.length > most ? ", \u2026" : "");
}

function factsOf(step) {
  const size = counted(step.end - step.first, "node");
  if (!step.subgraph) return size;
  const weights = bytesOf(step.subgraph.inputs, true);
  return `${size} \u00b7 ${readableBytes(step.bytesIn)} in \u00b7 ${readableBytes(step.bytesOut)} out` +
    (weights > 0 ? ` \u00b7 ${readableBytes(weights)} of weights` : "");
}

const fullName = (node) => [texts[nodes.body[node]], nodes.name[node]].filter(Boolean).join("/");
const reasonOf = (node) =>
  [texts[nodes.reason[node]], texts[nodes.detail[node]]].filter(Boolean).join(": ");
const placeOf = (node) =>
  subgraphs[nodes.subgraph[node]]?.name ?? lanes[laneOf(nodes.subgraph[node])].name;
