// The stretch of time that is shown, and where it lies on the screen.

class View {
  // It stays between `first` and `last`, and never gets shorter than `shortest`.
  constructor(first, last, shortest) {
    Object.assign(this, { first, last, shortest: Math.min(shortest, last - first) });
    // In pixels from the left of the panels. The chart sets them when it draws.
    this.left = 0;
    this.width = 1;
    this.reset();
  }

  get length() {
    return this.end - this.start;
  }

  get isZoomed() {
    return this.start > this.first || this.end < this.last;
  }

  reset() {
    this.start = this.first;
    this.end = this.last;
  }

  show(start, end) {
    const length = Math.max(end - start, this.shortest);
    if (length >= 0.999 * (this.last - this.first)) return this.reset();
    this.start = clamp((start + end - length) / 2, this.first, this.last - length);
    this.end = this.start + length;
  }

  // The time `fixed` stays at its place on the screen.
  zoom(factor, fixed) {
    const length = Math.max(this.length / factor, this.shortest);
    const start = fixed - ((fixed - this.start) * length) / this.length;
    this.show(start, start + length);
  }

  move(distance) {
    this.show(this.start + distance, this.end + distance);
  }

  holds(x) {
    return this.start <= x && x <= this.end;
  }

  pixelOf(x) {
    return this.left + ((x - this.start) / this.length) * this.width;
  }

  timeAt(pixel) {
    return this.start + clamp((pixel - this.left) / this.width, 0, 1) * this.length;
  }
}
