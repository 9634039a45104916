const byId = (id) => document.getElementById(id);
const given = JSON.parse(byId("given").textContent);
const typed = (name) => byId(name).value.trim();
const fileName = () => `${typed("name").replace(/[^\w.-]+/g, "-").replace(/^[.-]+|[.-]+$/g, "") || "cluster"}.toml`;

function update() {
  const cluster = {};
  let valid = true;
  for (const key of given.keys) {
    const problem = problemWith(key, typed(key.name));
    byId(`${key.name}-problem`).textContent = problem;
    byId(key.name).setAttribute("aria-invalid", Boolean(problem));
    cluster[key.field] = numberOf(key.kind, typed(key.name));
    valid &&= !problem;
  }
  byId("save").disabled = !valid;
  byId("top").classList.toggle("stale", !valid);
  byId("command").textContent = `hpcsift compress simulate --model ${fileName()}`;
  byId("origin").textContent = byId("preset").selectedOptions[0].dataset.origin ?? "";
  const line = ([name, lead]) => `${lead}${tomlOf(typed(name), name !== "name")}\n`;
  byId("text").textContent = valid ? given.leads.map(line).join("") : "Mend the marked values first.";
  if (valid) byId("facts").textContent = draw(byId("drawing"), cluster);
}

byId("model").addEventListener("input", ({ target }) => {
  if (target.id !== "preset") byId("preset").value = "";
  for (const [name, value] of Object.entries(given.presets[byId("preset").value] ?? {})) byId(name).value = value;
  update();
});
byId("model").addEventListener("submit", (event) => event.preventDefault());
byId("save").addEventListener("click", () => {
  const href = `data:application/toml;charset=utf-8,${encodeURIComponent(byId("text").textContent)}`;
  Object.assign(document.createElement("a"), { href, download: fileName() }).click();
});
update();
