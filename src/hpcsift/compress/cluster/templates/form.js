// A field shows the user's edit if there is one, and else the value of what the form starts from.
const byId = (id) => document.getElementById(id);
const given = JSON.parse(byId("given").textContent);
const typed = (name) => byId(name).value.trim();
const fileName = () => `${typed("name").replace(/[^\w.-]+/g, "-").replace(/^[.-]+|[.-]+$/g, "") || "cluster"}.toml`;
const narrowScreen = matchMedia("(max-width: 44rem)");
// A form that is written anew for another model starts without the edits of the old one.
const STORAGE_KEY = `${location.pathname} ${JSON.stringify(given.values)}`;
let edits = {};

// A browser may refuse storage. The form then works all the same, until it is reloaded.
function remember() {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ preset: byId("preset").value, edits }));
  } catch {}
}

function recall() {
  try {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    if (!kept) return;
    byId("preset").value = kept.preset;
    edits = kept.edits;
  } catch {}
}

// Where a key's default is another key, as the ranks' is the cores, it grows with that one. So a model with two ranks
// to a core keeps two. One that leaves cores idle keeps its number.
function followed(key, start) {
  const leader = key.default;
  if (!(leader in edits)) return start[key.name];
  const factor = numberOf("count", start[key.name]) / numberOf("count", start[leader]);
  const count = Math.round(factor * numberOf("count", edits[leader]));
  return factor >= 1 && count >= key.low ? Math.min(count, key.high) : start[key.name];
}

function fill() {
  const start = given.presets[byId("preset").value] ?? given.values;
  const values = { name: start.name };
  for (const key of given.keys) values[key.name] = followed(key, start);
  for (const [name, value] of Object.entries({ ...values, ...edits })) {
    // Setting the field that is being typed in would move its cursor.
    if (byId(name).value !== String(value)) byId(name).value = value;
    byId(name).classList.toggle("edited", name in edits);
  }
}

// Marks each bad field, and gives their keys' names.
function check() {
  const bad = [];
  for (const key of given.keys) {
    const problem = problemWith(key, typed(key.name));
    byId(`${key.name}-problem`).textContent = problem;
    byId(key.name).setAttribute("aria-invalid", Boolean(problem));
    if (problem) bad.push(key.name);
  }
  return bad;
}

function explainWhyNotSaved(bad) {
  const links = bad.map((name) => Object.assign(document.createElement("a"), { href: `#${name}`, textContent: name }));
  byId("mend").replaceChildren(...links.flatMap((link, place) => (place ? [", ", link] : [link])));
  byId("blocked").hidden = bad.length === 0;
  byId("next").hidden = bad.length > 0;
}

function update() {
  fill();
  const bad = check();
  const valid = bad.length === 0;
  explainWhyNotSaved(bad);
  byId("save").disabled = !valid;
  byId("top").classList.toggle("stale", !valid);
  byId("command").textContent = `hpcsift compress simulate --model ${fileName()}`;
  byId("origin").textContent = byId("preset").selectedOptions[0].dataset.origin ?? "";
  byId("discard").disabled = Object.keys(edits).length === 0;
  const line = ([name, lead]) => `${lead}${tomlOf(typed(name), name !== "name")}\n`;
  byId("text").textContent = valid ? given.leads.map(line).join("") : `Mend ${bad.join(", ")} first.`;
  if (!valid) return;
  const cluster = Object.fromEntries(given.keys.map((key) => [key.field, numberOf(key.kind, typed(key.name))]));
  byId("facts").textContent = draw(byId("drawing"), cluster, narrowScreen.matches ? NARROW : WIDE);
}

byId("model").addEventListener("input", ({ target }) => {
  if (target.id !== "preset") edits[target.id] = target.value;
  remember();
  update();
});
byId("discard").addEventListener("click", () => {
  edits = {};
  remember();
  update();
});
byId("model").addEventListener("submit", (event) => event.preventDefault());
byId("save").addEventListener("click", () => {
  const href = `data:application/toml;charset=utf-8,${encodeURIComponent(byId("text").textContent)}`;
  Object.assign(document.createElement("a"), { href, download: fileName() }).click();
});
narrowScreen.addEventListener("change", update);
recall();
update();
