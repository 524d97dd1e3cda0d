// Which stretch of the run the picture shows, as the pointer and the keys move it.

class Timeline {
  /** Pixels for one unit of a step's width: the most, and the least at which labels fit. */
  static CLOSEST = 60;
  static LEGIBLE = 14;

  constructor(canvas, overview) {
    Object.assign(this, { canvas, overview, left: 0, span: fullWidth, selected: null });
    this.picture = new Picture(canvas, overview);
    this.listen();
    // A long run opens on its start, at a size that can be read. The strip below has all of it.
    const legible = canvas.clientWidth / Timeline.LEGIBLE;
    this.view(0, fullWidth > 2 * legible ? legible : fullWidth);
  }

  view(left, span) {
    const least = Math.min(fullWidth, this.canvas.clientWidth / Timeline.CLOSEST);
    this.span = clamp(span, least, fullWidth);
    this.left = clamp(left, 0, fullWidth - this.span);
    this.picture.draw(this.left, this.span, this.selected);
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
      this.picture.forget();
      this.view(this.left, this.span);
    };
    new ResizeObserver(repaint).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
  }
}

function showTip(step, event) {
  const tip = byId("tip");
  tip.hidden = !step;
  if (!step) return;
  tip.replaceChildren(make("b", "", stepName(step)), `\n${factsOf(step)}\n${operatorsIn(step, 5)}`);
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 18}px`;
}
