// Reading a value as cluster/values.py does. The form accepts what the command accepts, but for a ratio such as 1:4.
const NUMBER = String.raw`(\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`;
const SECONDS = [
  [/^(ns|nsecs?|nanos|nanoseconds?)$/, 1e-9],
  [/^(us|usecs?|micros|microseconds?)$/, 1e-6],
  [/^(ms|msecs?|millis|milliseconds?)$/, 1e-3],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(min|minutes?)$/, 60],
  [/^(h|hours?)$/, 3600],
  [/^(d|days?)$/, 86400],
];

function scaleOf(prefix = "", binary = /i$/i.test(prefix)) {
  return (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix[0].toLowerCase()) + 1 : 0);
}

// For each kind of key, the factor that stands for a unit, or NaN.
const FACTORS = {
  count: (unit, number) => (unit === "" && Number.isInteger(number) ? 1 : NaN),
  factor: (unit) => (unit === "" ? 1 : NaN),
  ratio: (unit) => (unit === "" ? 1 : 1 / (Number(unit.match(new RegExp(`^:\\s*${NUMBER}$`))?.[1]) || NaN)),
  time(unit, number) {
    if (unit === "" && number === 0) return 1;
    const plain = unit.normalize("NFKC").toLowerCase().replace("\u03bc", "u");
    return SECONDS.find(([spellings]) => spellings.test(plain))?.[1] ?? NaN;
  },
  flops(unit) {
    const parts = unit.match(/^([kmgt]?)flops?(\/s)?$/i);
    return parts ? scaleOf(parts[1]) : NaN;
  },
  size(unit) {
    const parts = unit.match(/^([kmgt]i?)?(b)?$/i);
    return parts && unit ? scaleOf(parts[1], parts[2] ? undefined : true) : NaN;
  },
  rate(unit) {
    const parts = unit.match(/^([kmgt]i?)?(bits?|bytes?|b)(\/s|\/sec|ps)?$/i);
    return parts ? scaleOf(parts[1]) * (parts[2] === "B" || /^byte/i.test(parts[2]) ? 8 : 1) : NaN;
  },
};

function numberOf(kind, value) {
  const parts = String(value).trim().match(new RegExp(`^${NUMBER}\\s*(.*)$`));
  return parts ? Number(parts[1]) * FACTORS[kind](parts[2], Number(parts[1])) : NaN;
}

function problemWith(key, text) {
  if (text === "") return `${key.name} is empty. Write it like ${key.example}.`;
  const number = numberOf(key.kind, text);
  if (Number.isNaN(number)) return `${key.name} cannot be ${text}. Write it like ${key.example}.`;
  if (text.includes(":") && 0 < number && number < 1) return `${key.name} cannot be ${text}. ${given.ambiguous_ratio}`;
  const within = numberOf(key.kind, key.low) <= number && number <= numberOf(key.kind, key.high);
  return within ? "" : `${key.name} must be between ${key.low} and ${key.high}.`;
}

function tomlOf(text, mayBeNumber) {
  const bare = mayBeNumber && new RegExp(`^${NUMBER}$`).test(text);
  return JSON.stringify(bare ? Number(text) : text).replaceAll("\x7f", "\\u007f");
}
