// Draws the report from the JSON that html.cpp writes. The model's names reach the page only as
// text nodes and canvas text. Lists make only the rows in sight, and the picture one column a pixel.
"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { figures, nodes, subgraphs, texts } = report;
const nodeCount = nodes.name.length;

// What `nodes.subgraph` holds for a node that is in none.
const ON_HOST = -1;
const FUSED_BEFORE = -2;

// Wording

const commas = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

function scaled(amount, units) {
  let unit = 0;
  for (; amount >= 999.5 && unit < units.length - 1; unit++) amount /= 1000;
  return `${unit === 0 || amount >= 999.5 ? Math.round(amount) : amount.toPrecision(3)} ${units[unit]}`;
}
const readableBytes = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB", "EB"]);
const readableTime = (seconds) => scaled(seconds * 1e9, ["ns", "\u00b5s", "ms", "s"]);

/** An element. Strings among `children` become text. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** A cell that shows all of its text on hover. */
const cell = (className, text) => Object.assign(make("span", className, text), { title: text });

/** Names differ most at their ends, so a long one loses its start. */
const nameCell = (text) => Object.assign(make("span", "name", make("bdi", "", text)), { title: text });

function painted(className, colour) {
  const element = make("span", className);
  element.style.background = `var(${colour})`;
  return element;
}

// The run as a row of steps: each is a subgraph, or the host's nodes between two.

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

// Lists

class List {
  static ROW = 26;
  /** Browsers cap an element's height, so a longer list scrolls faster instead. */
  static TALLEST = 8e6;

  constructor(element, makeRow) {
    Object.assign(this, { element, makeRow, items: [], rows: make("div", "") });
    this.spacer = element.appendChild(make("div", "", this.rows));
    element.addEventListener("scroll", () => this.draw());
  }

  show(items) {
    this.items = items;
    this.spacer.style.height = `${clamp(items.length * List.ROW, List.ROW, List.TALLEST)}px`;
    this.element.scrollTop = 0;
    this.draw();
  }

  draw() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const hidden = Math.max(0, this.items.length * List.ROW - clientHeight);
    const offset = (hidden * Math.max(0, scrollTop)) / Math.max(1, scrollHeight - clientHeight);
    const first = Math.floor(offset / List.ROW);
    const inSight = this.items.slice(first, first + Math.ceil(clientHeight / List.ROW) + 1);
    this.rows.style.transform = `translateY(${first * List.ROW - offset}px)`;
    this.rows.replaceChildren(...inSight.map((item, index) => {
      const row = this.makeRow(item);
      row.classList.toggle("odd", (first + index) % 2 === 1);
      return row;
    }));
  }
}

const fullName = (node) => [texts[nodes.body[node]], nodes.name[node]].filter(Boolean).join("/");
const reasonOf = (node) =>
  [texts[nodes.reason[node]], texts[nodes.detail[node]]].filter(Boolean).join(": ");
const placeOf = (node) =>
  subgraphs[nodes.subgraph[node]]?.name ?? lanes[laneOf(nodes.subgraph[node])].name;
const range = (first, end) => Array.from({ length: end - first }, (_, index) => first + index);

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

// The picture

class Timeline {
  static LANE = 64;
  static BYTES = 58;
  /** Pixels for one unit of a step's width: the most, and the least at which labels fit. */
  static CLOSEST = 60;
  static LEGIBLE = 14;

  constructor(canvas, overview) {
    Object.assign(this, { canvas, overview, left: 0, span: fullWidth, selected: null });
    this.height = lanes.length * Timeline.LANE + Timeline.BYTES;
    canvas.style.height = `${this.height}px`;
    const names = lanes.map((lane) =>
      make("div", "lane-name strong", painted("dot", lane.colour), cell("", lane.name)));
    for (const name of names) name.style.height = `${Timeline.LANE}px`;
    this.bytesLabel = make("div", "lane-name");
    this.bytesLabel.style.height = `${Timeline.BYTES}px`;
    byId("lanes").append(...names, this.bytesLabel);
    this.listen();
    // A long run opens on its start, at a size that can be read. The strip below has all of it.
    const legible = canvas.clientWidth / Timeline.LEGIBLE;
    this.view(0, fullWidth > 2 * legible ? legible : fullWidth);
  }

  view(left, span) {
    const least = Math.min(fullWidth, this.canvas.clientWidth / Timeline.CLOSEST);
    this.span = clamp(span, least, fullWidth);
    this.left = clamp(left, 0, fullWidth - this.span);
    this.draw();
  }

  zoom(factor, anchor = 0.5) {
    const fixed = this.left + anchor * this.span;
    this.view(this.left, this.span * factor);
    this.view(fixed - anchor * this.span, this.span);
  }

  reveal(step) {
    this.selected = step;
    const span = Math.min(this.span, step ? this.canvas.clientWidth * (step.right - step.left) / 8 : Infinity);
    const inSight = !step || (span === this.span && step.left >= this.left && step.right <= this.left + span);
    this.view(inSight ? this.left : (step.left + step.right - span) / 2, span);
  }

  listen() {
    const { canvas, overview } = this;
    const share = (event) => event.offsetX / event.target.clientWidth;
    const under = (event) => stepAt(this.left + share(event) * this.span);
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      drag = { x: event.clientX, left: this.left, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (drag && event.buttons && (drag.moved ||= Math.abs(event.clientX - drag.x) > 4)) {
        this.view(drag.left - ((event.clientX - drag.x) / canvas.clientWidth) * this.span, this.span);
      }
      canvas.style.cursor = under(event)?.subgraph ? "pointer" : "default";
      showTip(under(event), event);
    });
    canvas.addEventListener("click", (event) => {
      if (!drag?.moved) select(under(event));
    });
    canvas.addEventListener("pointerleave", () => showTip(null));
    canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), share(event));
      else if (Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      else this.view(this.left + (event.deltaX / canvas.clientWidth) * this.span, this.span);
      event.preventDefault();
    }, { passive: false });
    canvas.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (direction) selectNeighbour(direction);
    });
    for (const kind of ["pointerdown", "pointermove"]) {
      overview.addEventListener(kind, (event) => {
        if (event.buttons) this.view(share(event) * fullWidth - this.span / 2, this.span);
      });
    }
    const repaint = () => {
      this.whole = null;
      this.view(this.left, this.span);
    };
    new ResizeObserver(repaint).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  }

  /** Clears a canvas, and returns a pen that draws on it in CSS pixels. */
  static penFor(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const use = (colour) => (context.fillStyle = context.strokeStyle = style.getPropertyValue(colour));
    return { context, width, height, use, font: style.fontFamily };
  }

  /** For each pixel's column, the share that each lane has of it, and the most bytes that cross. */
  static columns(left, span, width) {
    const shares = lanes.map(() => new Float32Array(width));
    const bytes = new Float64Array(width);
    const x = (position) => clamp(((position - left) / span) * width, 0, width);
    for (const step of Timeline.between(left, span)) {
      const [from, to] = [x(step.left), x(step.right)];
      for (let column = Math.floor(from); column < to; column++) {
        shares[step.lane][column] += Math.min(to, column + 1) - Math.max(from, column);
        bytes[column] = Math.max(bytes[column], step.bytesIn, step.bytesOut);
      }
    }
    return { shares, bytes };
  }

  static between(left, span) {
    return steps.length ? steps.slice(stepAt(left).index, stepAt(left + span).index + 1) : [];
  }

  draw() {
    const pen = Timeline.penFor(this.canvas);
    const shown = Timeline.between(this.left, this.span);
    const x = (position) => ((position - this.left) / this.span) * pen.width;
    const mostBytes = largest(shown.map((step) => Math.max(step.bytesIn, step.bytesOut)));
    this.bytesLabel.textContent = `Bytes in, out\nup to ${readableBytes(mostBytes)}`;
    pen.use("--line");
    lanes.forEach((_, lane) => pen.context.fillRect(0, (lane + 0.5) * Timeline.LANE, pen.width, 1));
    pen.context.fillRect(0, this.height - 1, pen.width, 1);
    if (shown.length > pen.width / 3) {
      this.drawColumns(pen, mostBytes);
    } else {
      for (const step of shown) this.drawStep(pen, step, x(step.left), x(step.right), mostBytes);
    }
    this.drawOverview();
  }

  drawColumns({ context, width, use }, mostBytes) {
    const { shares, bytes } = Timeline.columns(this.left, this.span, width);
    lanes.forEach((lane, index) => {
      use(lane.colour);
      shares[index].forEach((share, column) => {
        const height = share * (Timeline.LANE - 14);
        context.fillRect(column, (index + 0.5) * Timeline.LANE - height / 2, 1, height);
      });
    });
    use("--link");
    bytes.forEach((most, column) =>
      context.fillRect(column, this.height - 1, 1, (-most / mostBytes) * (Timeline.BYTES - 20)));
  }

  drawStep(pen, step, left, right, mostBytes) {
    const { context, use } = pen;
    const middle = (own) => (own.lane + 0.5) * Timeline.LANE;
    const gap = Math.min(5, (pen.width / this.span) * 0.25);
    const [x, width, top, height] = [left + gap, right - left - 2 * gap, middle(step) - 15, 30];
    const next = steps[step.index + 1];
    if (next) {
      use("--link");
      context.lineWidth = gap < 2 ? 0.5 : 1.25;
      context.beginPath();
      context.moveTo(right - gap, middle(step));
      context.bezierCurveTo(right + gap, middle(step), right - gap, middle(next), right + gap, middle(next));
      context.stroke();
    }
    use(lanes[step.lane].colour);
    context.beginPath();
    context.roundRect(x, top, width, height, Math.min(5, width / 3));
    context.fill();
    if (step === this.selected) {
      use("--ink");
      context.lineWidth = 2;
      context.beginPath();
      context.roundRect(x - 2, top - 2, width + 4, height + 4, 7);
      context.stroke();
    }
    this.drawBytes(pen, step, x, width, mostBytes);
    this.drawLabels(pen, step, x, x + width, middle(step));
  }

  drawBytes({ context, use, font }, step, x, width, mostBytes) {
    if (!step.subgraph) return;
    const thickness = clamp(width / 3, 1, 12);
    context.font = `11px ${font}`;
    for (const [bytes, side] of [[step.bytesIn, "left"], [step.bytesOut, "right"]]) {
      const height = Math.max(1, (bytes / (mostBytes || 1)) * (Timeline.BYTES - 20));
      const edge = side === "left" ? x : x + width;
      use(lanes[step.lane].colour);
      context.globalAlpha = side === "left" ? 0.35 : 0.7;
      context.fillRect(edge, this.height - 1, side === "left" ? thickness : -thickness, -height);
      context.globalAlpha = 1;
      if (width < 100) continue;
      use("--faint");
      context.textAlign = side;
      context.textBaseline = "bottom";
      context.fillText(readableBytes(bytes), edge, this.height - height - 3);
    }
  }

  /** A block holds its number of nodes. Beside it is a subgraph's name, or the host's operators. */
  drawLabels({ context, width, use, font }, step, left, right, middle) {
    const scale = width / this.span;
    const centre = (Math.max(left, 0) + Math.min(right, width)) / 2;
    const write = (choices, room, y, weight) => {
      if (room < 6) return;
      context.font = `${weight} 11px ${font}`;
      const text = choices().find((choice) => context.measureText(choice).width <= room);
      if (text) context.fillText(text, centre, y);
    };
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    const size = step.end - step.first;
    context.fillStyle = step.lane === 0 ? "#2e1c02" : "#fff";
    write(() => [right - left > 110 ? counted(size, "node") : commas(size)], right - left - 6, middle + 1, 600);

    // A caption may reach halfway over a neighbour in another lane.
    const spare = (other) => (other && other.lane !== step.lane ? (other.right - other.left) * scale : 0);
    const room = (step.right - step.left) * scale - 6 +
      Math.min(spare(steps[step.index - 1]), spare(steps[step.index + 1]));
    use(step.subgraph ? "--faint" : "--ink");
    write(() => (step.subgraph ? [step.subgraph.name] : [operatorsIn(step, 3), operatorsIn(step, 1)]),
      Math.min(room, 2 * centre, 2 * (width - centre)), middle + (step.lane === 0 ? -24 : 26), 400);
  }

  drawOverview() {
    byId("overview-row").hidden = this.span >= fullWidth;
    if (this.span >= fullWidth) return;
    const { context, width, height, use } = Timeline.penFor(this.overview);
    this.whole ??= Timeline.columns(0, fullWidth, width);
    const filled = new Float32Array(width);
    context.globalAlpha = 0.55;
    lanes.forEach((lane, index) => {
      use(lane.colour);
      this.whole.shares[index].forEach((share, column) => {
        context.fillRect(column, 4 + filled[column], 1, share * (height - 8));
        filled[column] += share * (height - 8);
      });
    });
    context.globalAlpha = 1;
    use("--ink");
    context.lineWidth = 2;
    context.strokeRect(1 + (this.left / fullWidth) * (width - 4), 1,
      Math.max(2, (this.span / fullWidth) * (width - 2)), height - 2);
  }
}

function factsOf(step) {
  const size = counted(step.end - step.first, "node");
  if (!step.subgraph) return size;
  const weights = bytesOf(step.subgraph.inputs, true);
  return `${size} \u00b7 ${readableBytes(step.bytesIn)} in \u00b7 ${readableBytes(step.bytesOut)} out` +
    (weights > 0 ? ` \u00b7 ${readableBytes(weights)} of weights` : "");
}

function showTip(step, event) {
  const tip = byId("tip");
  tip.hidden = !step;
  if (!step) return;
  tip.replaceChildren(make("b", "", stepName(step)), `\n${factsOf(step)}\n${operatorsIn(step, 5)}`);
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 18}px`;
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
