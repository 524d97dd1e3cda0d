// Fills the page's panels, and connects its controls.

// Rows

function portRow(port) {
  return make("div", port.weight ? "row port weight" : "row port", nameCell(port.name),
    cell("faint", port.weight ? `weight, ${port.type}` : port.type),
    cell("", readableBytes(port.bytes) + (port.exact ? "" : "+")));
}

const memberRow = (node) =>
  make("div", "row member", nameCell(fullName(node)), cell("", texts[nodes.op[node]]));

function nodeRow(node) {
  const step = subgraphs[nodes.subgraph[node]]?.step;
  const colour = lanes[laneOf(nodes.subgraph[node])].colour;
  const place = make(step ? "button" : "span", "", painted("dot", colour), placeOf(node));
  if (step) {
    place.addEventListener("click", () => {
      select(step);
      byId("timeline").scrollIntoView({ block: "center" });
    });
  }
  return make("div", "row node", nameCell(fullName(node)), cell("", texts[nodes.op[node]]),
    place, cell("", reasonOf(node)));
}

// One subgraph

const inputs = new List(byId("inputs"), portRow);
const members = new List(byId("members"), memberRow);
const outputs = new List(byId("outputs"), portRow);

function select(step) {
  const subgraph = step?.subgraph;
  byId("detail").hidden = !subgraph;
  timeline.reveal(subgraph ? step : null);
  if (!subgraph) return;
  const [backend, property] = [texts[subgraph.backend], texts[subgraph.property]];
  byId("detail-name").replaceChildren(painted("dot", lanes[step.lane].colour), subgraph.name);
  byId("detail-facts").textContent = (property === backend ? "" : `${property} \u00b7 `) + factsOf(step);
  byId("inputs-heading").textContent = counted(subgraph.inputs.length, "input");
  byId("members-heading").textContent = `${counted(step.end - step.first, "member")}: ${operatorsIn(step, 3)}`;
  byId("outputs-heading").textContent = counted(subgraph.outputs.length, "output");
  inputs.show(subgraph.inputs.map(toPort).sort((a, b) => a.weight - b.weight));
  members.show(range(step.first, step.end));
  outputs.show(subgraph.outputs.map(toPort));
}

function selectNeighbour(direction) {
  let index = (timeline.selected?.index ?? -1) + direction;
  while (steps[index] && !steps[index].subgraph) index += direction;
  if (steps[index]) select(steps[index]);
}

// The table of nodes

const table = new List(byId("nodes"), nodeRow);
let haystacks = null;

/** Lists the nodes that have every word of the search, or else those that `test` picks. */
function search(test) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hostOnly = byId("host-only").checked;
  const all = range(0, nodeCount);
  if (words.length > 0 && !test) {
    haystacks ??= all.map((node) =>
      `${fullName(node)}\n${texts[nodes.op[node]]}\n${placeOf(node)}\n${reasonOf(node)}`.toLowerCase());
  }
  test ??= (node) => words.every((word) => haystacks[node].includes(word));
  const found = all.filter((node) => (!hostOnly || nodes.subgraph[node] === ON_HOST) && test(node));
  byId("matches").textContent =
    (found.length === nodeCount ? "" : `${commas(found.length)} of `) + counted(nodeCount, "node");
  table.show(found);
}

function listHostNodes(words, test) {
  byId("search").value = words;
  byId("host-only").checked = true;
  search(test);
  byId("nodes").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

// Figures, advice and reasons

function showFigures() {
  const figure = (heading, value, note) =>
    byId("figures").append(make("div", "card", make("h3", "", heading), make("strong", "", value),
      make("p", "faint", note)));
  const { nodes: all, offloaded, subgraphs: count, lower_bound: bound, unknown_sizes: unknown } = figures;
  figure("Subgraphs", commas(count),
    count > 0 && count === bound ? "the proven minimum" : `lower bound ${commas(bound)}`);
  figure("Offloaded", `${Math.floor((100 * offloaded) / Math.max(all, 1))}%`,
    `${commas(offloaded)} of ${counted(all, "node")}`);
  const hostOps = new Set(nodes.op.filter((_, node) => nodes.subgraph[node] === ON_HOST));
  figure("On the host", commas(all - offloaded), `nodes, of ${counted(hostOps.size, "operator")}`);
  figure("Across boundaries", readableBytes(figures.boundary_bytes) + (unknown ? "+" : ""),
    unknown ? `${counted(unknown, "value")} of unknown size; see --dim` : "on each run, weights aside");
  const time = figures.estimated_seconds;
  if (time) figure("Estimated time", readableTime(time.after), `${readableTime(time.before)} on the host alone`);
}

function rankRow(label, share, colour, figure, widest, onClick) {
  const fill = painted("", colour);
  fill.style.width = `${100 * share}%`;
  const last = make("span", "", ...figure);
  last.style.minWidth = `${widest}ch`;
  const row = make("button", "rank", make("span", "", ...label), make("span", "bar", fill), last);
  row.title = row.firstChild.textContent;
  row.addEventListener("click", onClick);
  return row;
}

const MOST_RANKED = 200;

function showRanking(id, rows, count, whenEmpty) {
  if (count > MOST_RANKED) rows.push(make("p", "faint", `and ${commas(count - MOST_RANKED)} more`));
  byId(id).append(...(count > 0 ? rows : [make("p", "faint", whenEmpty)]));
}

function showAdvice() {
  const now = figures.subgraphs;
  const pieces = [...report.advice, ...report.combinations, ...report.relaxations]
    .sort((a, b) => a.subgraphs - b.subgraphs);
  const most = Math.max(now, 1, pieces.at(-1)?.subgraphs ?? 0);
  const hasSeveralBackends = new Set([...pieces.map((piece) => piece.backend).filter(Boolean),
    ...lanes.slice(1).map((lane) => lane.name)]).size > 1;
  const rows = pieces.slice(0, MOST_RANKED).map((piece) => {
    const ops = piece.constraint ? [] : (piece.ops ?? [piece.op]);
    const label = [piece.constraint ? "Relax " : "Accept ", make("b", "", piece.constraint ?? ops.join(" + "))];
    if (piece.backend && hasSeveralBackends) label.push(make("span", "faint", ` in ${piece.backend}`));
    const helps = piece.subgraphs < now;
    const figure = [make("span", "faint", `${commas(now)} \u2192 `), make("b", helps ? "good" : "", commas(piece.subgraphs))];
    const concerns = (node) => (piece.constraint
      ? texts[nodes.reason[node]].endsWith(`(${piece.constraint})`) : ops.includes(texts[nodes.op[node]]));
    return rankRow(label, piece.subgraphs / most, helps ? "--good" : "--link", figure,
      2 * commas(most).length + 3, () => listHostNodes(piece.constraint ?? ops.join(" "), concerns));
  });
  showRanking("advice", rows, pieces.length, "There is no operator to add and no constraint to relax.");
}

function showReasons() {
  const causes = new Map();
  nodes.subgraph.forEach((place, node) => {
    if (place !== ON_HOST) return;
    const [reason, op] = [nodes.reason[node], nodes.op[node]];
    if (!causes.has(reason)) causes.set(reason, { total: 0, ops: new Map() });
    const cause = causes.get(reason);
    if (!cause.ops.has(op)) cause.ops.set(op, { reason, op, cause, count: 0, example: node });
    cause.total++;
    cause.ops.get(op).count++;
  });
  const groups = [...causes.values()].sort((a, b) => b.total - a.total)
    .flatMap((cause) => [...cause.ops.values()].sort((a, b) => b.count - a.count));
  const most = largest(groups.map((group) => group.count));
  const rows = groups.slice(0, MOST_RANKED).flatMap(({ reason, op, cause, count, example }, index) => {
    const label = [make("b", "", texts[op]), " ", make("span", "faint", texts[nodes.detail[example]])];
    const row = rankRow(label, count / most, "--host", [commas(count)], commas(most).length, () =>
      listHostNodes(`${texts[op]} ${texts[reason]}`, (node) => nodes.op[node] === op && nodes.reason[node] === reason));
    if (groups[index - 1]?.cause === cause) return [row];
    return [make("h3", "", `${texts[reason]} \u00b7 ${counted(cause.total, "node")}`), row];
  });
  showRanking("reasons", rows, groups.length, "Nothing stays on the host.");
}

document.title = `${report.title} \u00b7 dagcut`;
byId("title").textContent = report.title;
showFigures();
showAdvice();
showReasons();
search();
const timeline = new Timeline(byId("timeline"), byId("overview"));

byId("search").addEventListener("input", () => search());
byId("host-only").addEventListener("change", () => search());
byId("zoom-in").addEventListener("click", () => timeline.zoom(0.5));
byId("zoom-out").addEventListener("click", () => timeline.zoom(2));
byId("zoom-all").addEventListener("click", () => timeline.view(0, fullWidth));
byId("previous").addEventListener("click", () => selectNeighbour(-1));
byId("next").addEventListener("click", () => selectNeighbour(1));
byId("close").addEventListener("click", () => select(null));
