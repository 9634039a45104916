// A panel of rows that are filled with the shares of their time, window by window.

// More rows than this are too thin to fill or to name each. They are shaded by the share of their first part.
const MOST_FILLED_ROWS = 24;

class TimelinePanel {
  constructor(data, series) {
    Object.assign(this, { series, rows: data.rows, parts: data.parts });
    this.edges = decoded(data.edges, Float64Array);
    this.percents = decoded(data.percents, Uint8Array);
    this.places = this.edges.slice(1).map((end, index) => (this.edges[index] + end) / 2);
    this.isFilled = this.rows.length <= MOST_FILLED_ROWS;
    const [least, most] = this.isFilled ? [22, 70] : [4, 10];
    this.rowHeight = clamp(Math.round(PANEL_HEIGHT / this.rows.length), least, most);
    this.height = this.rowHeight * this.rows.length;
    // The one that is read off.
    this.row = 0;
  }

  get extent() {
    return this.edges;
  }

  labelWidth(context) {
    return 10 + Math.max(...this.rows.map((name) => context.measureText(name).width));
  }

  percent(row, window, part) {
    return this.percents[(row * this.places.length + window) * this.parts.length + part];
  }

  windowAt(x) {
    return clamp(firstFrom(this.edges, x) - 1, 0, this.places.length - 1);
  }

  // The left and the right pixel. Whole pixels leave no seams between the windows.
  sides(view, window) {
    return [window, window + 1].map((edge) => Math.round(view.pixelOf(this.edges[edge])));
  }

  fit() {}

  drawLabels(context, view) {
    const step = Math.ceil(20 / this.rowHeight);
    context.fillStyle = INK;
    for (let row = 0; row < this.rows.length; row += step) {
      const top = clamp((row + 0.5) * this.rowHeight, 6, this.height - 6);
      context.fillText(this.rows[row], view.left - 5, top, view.left - 5);
    }
  }

  draw(context, view) {
    for (let window = this.windowAt(view.start); window <= this.windowAt(view.end); window++) {
      const [left, right] = this.sides(view, window);
      for (let row = 0; row < this.rows.length; row++) {
        if (this.isFilled) this.fillCell(context, row, window, left, right - left);
        else this.shadeCell(context, row, window, left, right - left);
      }
    }
    context.globalAlpha = 1;
  }

  fillCell(context, row, window, left, width) {
    let bottom = (row + 1) * this.rowHeight;
    this.parts.forEach(({ colour }, part) => {
      const height = (this.percent(row, window, part) / 100) * (this.rowHeight - 3);
      context.fillStyle = colour;
      context.fillRect(left, bottom - height, width, height);
      bottom -= height;
    });
  }

  shadeCell(context, row, window, left, width) {
    context.fillStyle = this.parts[0].colour;
    context.globalAlpha = 0.07 + (0.93 * this.percent(row, window, 0)) / 100;
    context.fillRect(left, row * this.rowHeight, width, this.rowHeight);
  }

  chooseRow(row) {
    this.row = clamp(row, 0, this.rows.length - 1);
  }

  pointAt(view, left, top) {
    this.chooseRow(Math.floor(top / this.rowHeight));
    return view.timeAt(left);
  }

  readOff(context, view, x) {
    const window = this.windowAt(x);
    const [left, right] = this.sides(view, window);
    context.strokeStyle = INK;
    context.strokeRect(left, this.row * this.rowHeight + 0.5, right - left, this.rowHeight - 1);

    const bounds = this.edges.slice(window, window + 2);
    const [start, end] = Array.from(bounds, (edge) => placeText(edge, this.series.xUnit, (bounds[1] - bounds[0]) / 2));
    const shares = this.parts.map(({ name }, part) => [name, this.percent(this.row, window, part)]);
    const words = shares.filter(([, percent]) => percent).map(([name, percent]) => `${percent}% ${name}`);
    return `${this.rows[this.row]}, ${start} to ${end}: ${words.join(", ") || "not running"}`;
  }
}
