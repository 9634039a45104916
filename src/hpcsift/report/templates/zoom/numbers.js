// Numbers for a reader: units, digits and ticks.

// Seconds take no prefix above one, as in the rest of the page.
function withUnit(value, unit, digits = 4) {
  const prefixes = ["n", "\u00b5", "m", "", "k", "M", "G", "T"];
  const rounded = Number(value.toPrecision(digits));
  const thousands = rounded ? Math.floor(Math.log10(Math.abs(rounded)) / 3) : 0;
  const step = clamp(thousands, unit ? -3 : 0, unit === "s" ? 0 : 4);
  const number = (rounded / 1000 ** step).toLocaleString("en-US", { maximumSignificantDigits: digits });
  return `${number}${unit ? " " : ""}${prefixes[step + 3]}${unit}`;
}

// A place on the axis of time, with the digits that tell it from one `step` further. Counts are whole.
function placeText(x, unit, step) {
  const decimals = unit ? clamp(Math.ceil(-Math.log10(step) - 1e-6), 0, 9) : 0;
  const number = x.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return unit ? `${number} ${unit}` : number;
}

// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function linearTicks(low, high, most) {
  return multiples(roundStep((high - low) / most), low, high);
}

// Powers of ten, and three times those where there is room.
function logarithmicTicks(low, high, most) {
  const decades = Math.log10(high / low);
  const powers = multiples(Math.ceil(decades / most), Math.log10(low) - 1, Math.log10(high));
  const factors = 2 * decades <= most ? [1, 3] : [1];
  const ticks = powers.flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => low <= tick && tick <= high);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// The index of the first of the ascending `values` that is at least `value`.
function firstFrom(values, value) {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function decoded(base64, ArrayType) {
  return new ArrayType(Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer);
}
