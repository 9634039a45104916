// A series' panels on one axis of time, with a cursor that reads them off.

const PANELS = { curve: CurvePanel, points: PointPanel, timeline: TimelinePanel };
// In pixels: between two labels of the axis, and beyond its end.
const LABEL_GAP = 14;
const RIGHT_MARGIN = 8;
// At the most zoom, about this many of the finest steps fill the width.
const FEWEST_STEPS = 4;

class Chart {
  constructor(root) {
    this.root = root;
    this.series = JSON.parse(root.dataset.series);
    this.panels = this.series.panels.map((data) => new PANELS[data.kind](data, this.series));
    this.area = root.querySelector(".panels");
    this.area.classList.add(this.series.panels[0].kind);
    this.canvases = [...root.querySelectorAll("canvas")];
    this.outputs = root.querySelectorAll("output");
    // The time that is read off, or null.
    this.cursor = null;

    const extents = this.panels.map((panel) => panel.extent).filter((times) => times.length);
    const first = Math.min(...extents.map((times) => times[0]));
    const last = Math.max(...extents.map((times) => times.at(-1)));
    this.view = new View(first, last, FEWEST_STEPS * Math.min(...extents.map(medianStep)));
  }

  // A cleared canvas, as sharp as the screen, on which one draws in CSS pixels.
  cleared(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = this.area.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "12px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    context.lineJoin = "round";
    return context;
  }

  draw() {
    const { view, panels } = this;
    const width = this.area.clientWidth;
    // In a folded part of the page there is no room yet.
    if (!width) return;
    const contexts = panels.map((panel, index) => this.cleared(this.canvases[index], panel.height));
    view.left = Math.round(Math.min(Math.max(...panels.map((panel) => panel.labelWidth(contexts[0]))), 0.4 * width));
    view.width = width - view.left - RIGHT_MARGIN;
    panels.forEach((panel, index) => (this.outputs[index].value = this.drawPanel(panel, contexts[index])));
    this.drawAxis(this.cleared(this.canvases.at(-1), 38));

    const [start, end] = [view.start, view.end].map((x) => placeText(x, this.series.xUnit, view.length / 100));
    this.root.querySelector(".range").textContent = `${start} to ${end}`;
  }

  // Gives the panel's read-off.
  drawPanel(panel, context) {
    const { view, cursor } = this;
    panel.fit(view, this.panels);
    panel.drawLabels(context, view);
    // A point at either end is drawn whole.
    context.rect(view.left - 3, 0, view.width + 6, panel.height);
    context.clip();
    panel.draw(context, view);
    if (cursor === null || !view.holds(cursor)) return "";
    context.fillStyle = "#1d232966";
    context.fillRect(view.pixelOf(cursor) - 0.5, 0, 1, panel.height);
    return panel.readOff(context, view, cursor);
  }

  drawAxis(context) {
    const { view, series } = this;
    const labelWidth = context.measureText(placeText(view.end, series.xUnit, view.length / 10)).width;
    const most = Math.min(view.width / (labelWidth + LABEL_GAP), 10);
    const step = Math.max(roundStep(view.length / most), series.xUnit ? 0 : 1);
    context.textAlign = "center";
    context.fillStyle = INK;
    context.fillRect(view.left, 0, view.width, 0.5);
    for (const tick of multiples(step, view.start, view.end)) {
      const label = placeText(tick, series.xUnit, step);
      const rightmost = this.area.clientWidth - context.measureText(label).width / 2;
      context.fillRect(view.pixelOf(tick) - 0.5, 0, 1, 4);
      context.fillText(label, Math.min(view.pixelOf(tick), rightmost), 13);
    }
    context.fillText(series.xLabel, view.left + view.width / 2, 30);
  }

  // The pixel of a pointer, from the left of the panels.
  leftOf(event) {
    return event.clientX - this.area.getBoundingClientRect().left;
  }

  pointAt(event) {
    const boxes = this.panels.map((_, index) => this.canvases[index].getBoundingClientRect());
    const index = boxes.findIndex((box) => box.top <= event.clientY && event.clientY <= box.bottom);
    if (index < 0) this.cursor = this.view.timeAt(this.leftOf(event));
    else this.cursor = this.panels[index].pointAt(this.view, this.leftOf(event), event.clientY - boxes[index].top);
  }

  // The time that zooming without a pointer keeps in place.
  get focus() {
    const { view, cursor } = this;
    return cursor !== null && view.holds(cursor) ? cursor : view.start + view.length / 2;
  }

  // To the next point in a direction, but by a hundredth of the view at least. The view follows.
  step(direction) {
    const { view } = this;
    const from = this.focus + (direction * view.length) / 100;
    const offset = direction > 0 ? 0 : -1;
    const next = this.panels.map(({ places }) => places[firstFrom(places, from) + offset] ?? places.at(-1 - offset));
    const ahead = next.filter((x) => direction * (x - this.focus) > 0);
    if (!ahead.length) return;
    this.cursor = direction > 0 ? Math.min(...ahead) : Math.max(...ahead);
    if (!view.holds(this.cursor)) view.show(this.cursor - view.length / 2, this.cursor + view.length / 2);
  }
}

function medianStep(times) {
  const steps = times.slice(1).map((time, index) => time - times[index]);
  const positive = steps.filter((step) => step > 0).sort();
  return positive[positive.length >> 1] ?? Infinity;
}
