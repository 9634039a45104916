// Panels of values over time: a curve, or single points.

const INK = "#1d2329";
const GRID = "#e6e9ec";
// In pixels, of a panel that stands alone.
const PANEL_HEIGHT = 280;
// The label of the highest tick needs this many pixels above the scale, and the lowest as many below.
const SCALE_MARGIN = 7;
// Among the points within this many pixels of the pointer's time, the nearest is read. So a peak can be hit.
const REACH = 4;

class ValuePanel {
  constructor(data, series) {
    this.series = series;
    this.x = decoded(data.x, Float64Array);
    this.y = decoded(data.y, Float32Array);
    this.low = data.low ? decoded(data.low, Float32Array) : this.y;
    this.high = data.high ? decoded(data.high, Float32Array) : this.y;
    this.height = Math.max(PANEL_HEIGHT / series.panels.length, 110);
    // The times that can be read off.
    this.places = this.x;
  }

  get extent() {
    return this.x;
  }

  labelWidth() {
    return 62;
  }

  // The indices in view, with one more on each side to carry a line to the edge.
  indices(view) {
    return [Math.max(firstFrom(this.x, view.start) - 1, 0), Math.min(firstFrom(this.x, view.end) + 1, this.x.length)];
  }

  // The lowest and the highest value in view.
  bounds(view) {
    const [first, end] = this.indices(view);
    let lowest = Infinity;
    let highest = -Infinity;
    for (let index = first; index < end; index++) {
      if (!Number.isFinite(this.high[index] - this.low[index])) continue;
      lowest = Math.min(lowest, this.low[index]);
      highest = Math.max(highest, this.high[index]);
    }
    return [lowest, highest];
  }

  setScale(lowest, highest, isLogarithmic) {
    if (lowest > highest) [lowest, highest] = [0, 1];
    // Values that agree in the digits which are read off are drawn as one level.
    const margin = highest - lowest > 1e-4 * Math.abs(highest) ? 0 : 0.1 * Math.abs(highest) || 1;
    [lowest, highest] = [lowest - margin, highest + margin];
    const usesLogarithm = isLogarithmic && lowest > 0 && highest > 5 * lowest;
    const scaled = usesLogarithm ? Math.log10 : (value) => value;
    const pixels = (this.height - 2 * SCALE_MARGIN) / (scaled(highest) - scaled(lowest));
    this.pixelOf = (value) => SCALE_MARGIN + (scaled(highest) - scaled(value)) * pixels;
    const most = Math.max(this.height / 45, 5);
    this.ticks = (usesLogarithm ? logarithmicTicks : linearTicks)(lowest, highest, most);
  }

  drawLabels(context, view) {
    for (const tick of this.ticks) {
      context.fillStyle = GRID;
      context.fillRect(view.left, Math.round(this.pixelOf(tick)), view.width, 1);
      context.fillStyle = INK;
      context.fillText(withUnit(tick, this.series.yUnit, 6), view.left - 5, this.pixelOf(tick), view.left - 5);
    }
  }

  // The index of the point in view that is nearest to the time `x`, or -1.
  nearest(view, x) {
    const after = firstFrom(this.x, x);
    const candidates = [after - 1, after].filter((index) => view.holds(this.x[index]));
    candidates.sort((a, b) => Math.abs(this.x[a] - x) - Math.abs(this.x[b] - x));
    return candidates[0] ?? -1;
  }

  // The time that a pointer at these pixels means.
  pointAt(view, left, top) {
    let time = view.timeAt(left);
    let least = Infinity;
    const latest = view.timeAt(left + REACH);
    for (let index = firstFrom(this.x, view.timeAt(left - REACH)); this.x[index] <= latest; index++) {
      const reached = clamp(top, this.pixelOf(this.high[index]), this.pixelOf(this.low[index]));
      const distance = Math.hypot(view.pixelOf(this.x[index]) - left, reached - top);
      if (distance < least) [time, least] = [this.x[index], distance];
    }
    return time;
  }

  // It names the time of the point that it reads, which need not be the cursor's.
  readOff(context, view, x) {
    const index = this.nearest(view, x);
    if (index < 0 || Number.isNaN(this.y[index])) return "no measurement here";
    context.strokeStyle = INK;
    context.beginPath();
    context.arc(view.pixelOf(this.x[index]), this.pixelOf(this.y[index]), 5, 0, 2 * Math.PI);
    context.stroke();
    const gaps = [this.x[index] - this.x[index - 1], this.x[index + 1] - this.x[index]].filter((gap) => gap > 0);
    const place = placeText(this.x[index], this.series.xUnit, gaps.length ? Math.min(...gaps) : 0.001);
    return this.describe(index, this.series.xUnit ? place : `${this.series.xLabel} ${place}`);
  }
}

class CurvePanel extends ValuePanel {
  constructor(data, series) {
    super(data, series);
    this.spans = data.spans.map(([start, end, name, colour]) => ({ start, end, name, colour }));
  }

  // From zero, a ripple on a high level could not be seen at any zoom.
  fit(view) {
    const [lowest, highest] = this.bounds(view);
    if (view.isZoomed) this.setScale(lowest, highest, false);
    else this.setScale(Math.min(lowest, 0), Math.max(highest, 0), false);
  }

  // The pieces of the line between its breaks. Points on one pixel become one, with their mean and their extremes.
  pieces(view) {
    const [first, end] = this.indices(view);
    const pieces = [[]];
    for (let index = first; index < end; index++) {
      if (Number.isNaN(this.y[index])) {
        pieces.push([]);
        continue;
      }
      const left = view.pixelOf(this.x[index]);
      const piece = pieces.at(-1);
      if (!piece.length || left - piece.at(-1).left >= 1) {
        piece.push({ left, sum: 0, count: 0, low: Infinity, high: -Infinity });
      }
      const column = piece.at(-1);
      column.sum += this.y[index];
      column.count += 1;
      column.low = Math.min(column.low, this.low[index]);
      column.high = Math.max(column.high, this.high[index]);
    }
    return pieces;
  }

  draw(context, view) {
    context.globalAlpha = 0.22;
    for (const span of this.spans) {
      const [left, right] = [span.start, span.end].map((x) => view.pixelOf(clamp(x, view.start, view.end)));
      context.fillStyle = span.colour;
      context.fillRect(left, 0, right - left, this.height - SCALE_MARGIN);
    }
    context.globalAlpha = 1;

    const range = new Path2D();
    const line = new Path2D();
    const dots = new Path2D();
    const pieces = this.pieces(view);
    // Far apart, the points are drawn too, since the line between them was not measured.
    const isSparse = pieces.flat().length < view.width / 8;
    for (const piece of pieces.filter((columns) => columns.length)) {
      line.moveTo(piece[0].left, this.pixelOf(piece[0].sum / piece[0].count));
      range.moveTo(piece[0].left, this.pixelOf(piece[0].low));
      for (const column of piece) {
        const top = this.pixelOf(column.sum / column.count);
        line.lineTo(column.left, top);
        range.lineTo(column.left, this.pixelOf(column.high));
        if (isSparse || piece.length === 1) dots.rect(column.left - 1.5, top - 1.5, 3, 3);
      }
      for (const column of piece.reverse()) range.lineTo(column.left, this.pixelOf(column.low));
    }
    context.fillStyle = context.strokeStyle = "#8b939c";
    context.fill(range);
    context.stroke(range);
    context.fillStyle = context.strokeStyle = INK;
    context.stroke(line);
    context.fill(dots);
  }

  describe(index, place) {
    const [mean, low, high] = [this.y, this.low, this.high].map((values) => withUnit(values[index], this.series.yUnit));
    const span = this.spans.find(({ start, end }) => start <= this.x[index] && this.x[index] <= end);
    const within = span ? ` (${span.name})` : "";
    if (this.low === this.y) return `at ${place}: ${mean}${within}`;
    if (low === high) return `around ${place}: ${mean}${within}`;
    return `around ${place}: mean ${mean}, from ${low} to ${high}${within}`;
  }
}

class PointPanel extends ValuePanel {
  constructor(data, series) {
    super(data, series);
    this.marked = decoded(data.marked, Uint8Array);
    this.mark = data.mark;
    this.colours = data.colours;
  }

  // The panels share one scale, so that they can be compared.
  fit(view, panels) {
    const bounds = panels.filter((panel) => panel instanceof PointPanel).map((panel) => panel.bounds(view));
    const lowest = Math.min(...bounds.map(([low]) => low));
    const highest = Math.max(...bounds.map(([, high]) => high));
    this.setScale(lowest, highest, this.series.logarithmic);
  }

  draw(context, view) {
    const [first, end] = this.indices(view);
    const size = end - first > view.width / 8 ? 2.5 : 5;
    for (let index = first; index < end; index++) {
      context.fillStyle = this.colours[this.marked[index]];
      context.fillRect(view.pixelOf(this.x[index]) - size / 2, this.pixelOf(this.y[index]) - size / 2, size, size);
    }
  }

  describe(index, place) {
    const mark = this.marked[index] ? ` (${this.mark})` : "";
    return `${place}: ${withUnit(this.y[index], this.series.yUnit)}${mark}`;
  }
}
