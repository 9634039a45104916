// Reading a value as cluster/values.py does. The form must accept nothing that the command would refuse.
const NUMBER = String.raw`((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`;
const SECONDS = { ns: 1e-9, us: 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, ms: 1e-3, s: 1 };

function scaleOf(prefix = "", binary = /i$/i.test(prefix)) {
  return (binary ? 1024 : 1000) ** (prefix ? "kmgt".indexOf(prefix[0].toLowerCase()) + 1 : 0);
}

// For each kind of key, the factor that stands for a unit, or NaN.
const FACTORS = {
  count: (unit, number) => (unit === "" && Number.isInteger(number) ? 1 : NaN),
  factor: (unit) => (unit === "" ? 1 : NaN),
  ratio: (unit) => (unit === "" ? 1 : 1 / (Number(unit.match(new RegExp(`^:\\s*${NUMBER}$`))?.[1]) || NaN)),
  time: (unit, number) => (unit === "" && number === 0 ? 1 : Number(SECONDS[unit.toLowerCase()])),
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
  const number = numberOf(key.kind, text);
  if (Number.isNaN(number)) return `Write it like ${key.example}.`;
  const within = numberOf(key.kind, key.low) <= number && number <= numberOf(key.kind, key.high);
  return within ? "" : `It must be between ${key.low} and ${key.high}.`;
}

function tomlOf(text, mayBeNumber) {
  const bare = mayBeNumber && new RegExp(`^${NUMBER}$`).test(text);
  return JSON.stringify(bare ? Number(text) : text).replaceAll("\x7f", "\\u007f");
}
