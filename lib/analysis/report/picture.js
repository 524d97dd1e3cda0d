// Draws a stretch of the run in lanes, and all of it on a strip below. Where the steps are too many
// to tell apart, it draws one column for each pixel.

class Picture {
  static LANE = 64;
  static BYTES = 58;

  constructor(canvas, overview) {
    Object.assign(this, { canvas, overview });
    this.height = lanes.length * Picture.LANE + Picture.BYTES;
    canvas.style.height = `${this.height}px`;
    const names = lanes.map((lane) =>
      make("div", "lane-name strong", painted("dot", lane.colour), cell("", lane.name)));
    for (const name of names) name.style.height = `${Picture.LANE}px`;
    this.bytesLabel = make("div", "lane-name");
    this.bytesLabel.style.height = `${Picture.BYTES}px`;
    byId("lanes").append(...names, this.bytesLabel);
  }

  /** Forgets what it knows of the strip, whose width may have changed. */
  forget() {
    this.whole = null;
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
    for (const step of Picture.between(left, span)) {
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

  /** Shows `span` units of the run from `left` on, with a frame around the step `selected`. */
  draw(left, span, selected) {
    Object.assign(this, { left, span, selected });
    const pen = Picture.penFor(this.canvas);
    const shown = Picture.between(this.left, this.span);
    const x = (position) => ((position - this.left) / this.span) * pen.width;
    const mostBytes = largest(shown.map((step) => Math.max(step.bytesIn, step.bytesOut)));
    this.bytesLabel.textContent = `Bytes in, out\nup to ${readableBytes(mostBytes)}`;
    pen.use("--line");
    lanes.forEach((_, lane) => pen.context.fillRect(0, (lane + 0.5) * Picture.LANE, pen.width, 1));
    pen.context.fillRect(0, this.height - 1, pen.width, 1);
    if (shown.length > pen.width / 3) {
      this.drawColumns(pen, mostBytes);
    } else {
      for (const step of shown) this.drawStep(pen, step, x(step.left), x(step.right), mostBytes);
    }
    this.drawOverview();
  }

  drawColumns({ context, width, use }, mostBytes) {
    const { shares, bytes } = Picture.columns(this.left, this.span, width);
    lanes.forEach((lane, index) => {
      use(lane.colour);
      shares[index].forEach((share, column) => {
        const height = share * (Picture.LANE - 14);
        context.fillRect(column, (index + 0.5) * Picture.LANE - height / 2, 1, height);
      });
    });
    use("--link");
    bytes.forEach((most, column) =>
      context.fillRect(column, this.height - 1, 1, (-most / mostBytes) * (Picture.BYTES - 20)));
  }

  drawStep(pen, step, left, right, mostBytes) {
    const { context, use } = pen;
    const middle = (own) => (own.lane + 0.5) * Picture.LANE;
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
      const height = Math.max(1, (bytes / (mostBytes || 1)) * (Picture.BYTES - 20));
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
    const { context, width, height, use } = Picture.penFor(this.overview);
    this.whole ??= Picture.columns(0, fullWidth, width);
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
