// The cluster as a tree. Of many switches or nodes it shows the first few and the last.
const MOST_CORES = 16;
// `width` is that of the tree, and `store` the place of the storage: beside the tree, or on a phone below it.
const WIDE = { box: "0 0 900 250", width: 760, mostSwitches: 4, mostNodes: 4, store: [835, 190] };
const NARROW = { box: "0 0 360 315", width: 360, mostSwitches: 2, mostNodes: 3, store: [180, 255] };

function withPrefix(value, unit) {
  const step = Math.min(5, Math.max(0, Math.floor(Math.log10(value) / 3 + 1e-9)));
  return `${Number((value / 1000 ** step).toPrecision(3))} ${["", "k", "M", "G", "T", "P"][step]}${unit}`;
}

function counted(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en-US")} ${number === 1 ? one : many}`;
}

// Indices from 0, with null where some are left out.
function shown(count, most) {
  const first = [...Array(Math.min(count, most)).keys()];
  return count > most ? [...first.slice(0, -1), null, count - 1] : first;
}

function draw(svg, cluster, layout) {
  const lines = [], boxes = [], labels = [];
  function add(layer, tag, attributes, text = "") {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    layer.push(element);
  }
  const label = (x, y, text, kind = "label") => add(labels, "text", { x, y, class: kind }, text);
  function box(kind, x, y, width, height, text) {
    add(boxes, "rect", { class: kind, x: x - width / 2, y, width, height, rx: 4 });
    if (text) label(x, y + height / 2 + 4, text, "");
  }
  function link(kind, x1, y1, x2, y2, speed) {
    add(lines, "line", { class: kind, x1, y1, x2, y2, "stroke-width": Math.max(1, Math.log10(speed) - 7.5) * 1.3 });
  }
  function node(x, y) {
    box("node", x, y, 28, 28);
    const cores = Math.min(cluster.cores, MOST_CORES), across = Math.ceil(Math.sqrt(cores)), step = 22 / across;
    for (let core = 0; core < cores; core++) {
      const place = { x: x - 10 + step * (core % across), y: y + 4 + step * Math.floor(core / across) };
      add(boxes, "rect", { class: "processor", ...place, width: step - 2, height: step - 2 });
    }
  }

  const switches = Math.ceil(cluster.nodes / cluster.nodes_per_switch);
  const uplink = (cluster.nodes_per_switch * cluster.link_bit_per_s) / cluster.oversubscription;
  const columns = shown(switches, layout.mostSwitches), middle = layout.width / 2;
  const pitch = layout.width / (columns.length - 0.7 * columns.includes(null));
  if (switches > 1) box("core", middle, 10, 220, 28, "core");
  let left = 0;
  for (const index of columns) {
    const width = index === null ? 0.3 * pitch : pitch, x = left + width / 2;
    left += width;
    if (index === null) {
      label(x, 118, `+${(switches - layout.mostSwitches).toLocaleString("en-US")}`);
      continue;
    }
    if (switches > 1) {
      const top = middle + (x - middle) / 4;
      link(cluster.oversubscription > 1 ? "uplink narrow" : "uplink", top, 38, x, 100, uplink);
      label((top + 2 * x) / 3, 84, withPrefix(uplink, "b/s"));
    }
    box("switch", x, 100, 116, 28, `switch ${(index + 1).toLocaleString("en-US")}`);
    const count = Math.min(cluster.nodes_per_switch, cluster.nodes - index * cluster.nodes_per_switch);
    const row = shown(count, Math.max(layout.mostNodes, Math.floor(width / 36) - 1));
    row.forEach((own, place) => {
      const at = x + 33 * (place - (row.length - 1) / 2);
      if (own === null) return label(at, 206, "\u2026");
      link("downlink", x + ((at - x) * 100) / width, 128, at, 190, cluster.link_bit_per_s);
      node(at, 190);
    });
    label(x, 164, withPrefix(cluster.link_bit_per_s, "b/s"));
    label(x, 238, counted(count, "node"));
  }
  const [storeX, storeY] = layout.store;
  box("store", storeX, storeY, 110, 28, "storage");
  label(storeX, storeY + 48, withPrefix(cluster.storage_bit_per_s / 8, "B/s"));
  svg.setAttribute("viewBox", layout.box);
  svg.replaceChildren(...lines, ...boxes, ...labels);

  const each = cluster.link_bit_per_s / cluster.ranks_per_node;
  const crossing = switches > 1 && cluster.oversubscription > 1
    ? `, or ${withPrefix(each / cluster.oversubscription, "b/s")} through the core` : "";
  return `${counted(cluster.nodes, "node")} of ${counted(cluster.cores, "core")} under `
    + `${counted(switches, "switch", "switches")} hold ${counted(cluster.nodes * cluster.ranks_per_node, "rank")}. `
    + `When all send, each gets ${withPrefix(each, "b/s")}${crossing}.`;
}
