// What the mouse, the keyboard and fingers do to a chart. Whatever scrolls the page up or down is left alone.

// A pointer that moves fewer pixels than this has clicked or tapped.
const LEAST_DRAG = 6;
// So many pixels of a wheel double the zoom. A touchpad's pinch comes as Ctrl+wheel too.
const WHEEL_TO_DOUBLE = 150;

const ACTIONS = {
  in: (chart) => chart.view.zoom(2, chart.focus),
  out: (chart) => chart.view.zoom(0.5, chart.focus),
  earlier: (chart) => chart.view.move(-chart.view.length / 4),
  later: (chart) => chart.view.move(chart.view.length / 4),
  reset: (chart) => chart.view.reset(),
};
const KEYS = {
  "+": ACTIONS.in,
  "=": ACTIONS.in,
  "-": ACTIONS.out,
  0: ACTIONS.reset,
  Escape: ACTIONS.reset,
  ArrowLeft: (chart) => chart.step(-1),
  ArrowRight: (chart) => chart.step(1),
};
const SHIFTED_KEYS = {
  ArrowLeft: ACTIONS.earlier,
  ArrowRight: ACTIONS.later,
  ArrowUp: (chart) => changeRow(chart, -1),
  ArrowDown: (chart) => changeRow(chart, 1),
};

function changeRow(chart, step) {
  chart.cursor = chart.focus;
  for (const panel of chart.panels) panel.chooseRow?.(panel.row + step);
}

function followKeys(chart) {
  for (const button of chart.root.querySelectorAll("[data-action]")) {
    button.addEventListener("click", () => {
      ACTIONS[button.dataset.action](chart);
      chart.draw();
    });
  }
  chart.root.addEventListener("keydown", (event) => {
    const action = (event.shiftKey && SHIFTED_KEYS[event.key]) || KEYS[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(chart);
    chart.draw();
  });
}

function followWheel(chart) {
  const { view } = chart;
  const turn = (event) => {
    if (event.ctrlKey || event.metaKey) {
      view.zoom(2 ** (-event.deltaY / WHEEL_TO_DOUBLE), view.timeAt(chart.leftOf(event)));
    } else if (view.isZoomed && Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      view.move((event.deltaX / view.width) * view.length);
    } else {
      return;
    }
    event.preventDefault();
    chart.draw();
  };
  chart.area.addEventListener("wheel", turn, { passive: false });
}

function followMouse(chart) {
  const { area, view } = chart;
  const selection = area.querySelector(".selection");
  // While the button is down: where the drag began, where it was last, and whether it moves the view.
  let drag = null;

  listen(chart, "mouse", "pointerdown", (event) => {
    if (event.button !== 0) return;
    area.setPointerCapture(event.pointerId);
    drag = { first: chart.leftOf(event), last: chart.leftOf(event), moves: event.shiftKey };
  });
  listen(chart, "mouse", "pointermove", (event) => {
    const left = chart.leftOf(event);
    if (drag?.moves) {
      view.move(((drag.last - left) / view.width) * view.length);
      drag.last = left;
    } else if (drag) {
      const sides = [drag.first, left].map((pixel) => view.pixelOf(view.timeAt(pixel)));
      selection.hidden = Math.abs(left - drag.first) < LEAST_DRAG;
      selection.style.left = `${Math.min(...sides)}px`;
      selection.style.width = `${Math.abs(sides[1] - sides[0])}px`;
    }
    chart.pointAt(event);
  });
  listen(chart, "mouse", "pointerup", (event) => {
    if (!selection.hidden) {
      const times = [drag.first, chart.leftOf(event)].map((pixel) => view.timeAt(pixel));
      view.show(Math.min(...times), Math.max(...times));
    }
  });
  listen(chart, "mouse", "lostpointercapture", () => {
    selection.hidden = true;
    drag = null;
  });
  area.addEventListener("dblclick", () => {
    view.reset();
    chart.draw();
  });
}

function followFingers(chart) {
  const { view } = chart;
  // The pixel of each finger that is down, by its id.
  const fingers = new Map();

  listen(chart, "touch", "pointerdown", (event) => {
    fingers.set(event.pointerId, chart.leftOf(event));
    if (fingers.size === 1) chart.pointAt(event);
  });
  listen(chart, "touch", "pointermove", (event) => {
    const before = fingers.get(event.pointerId);
    const now = chart.leftOf(event);
    const other = [...fingers].find(([id]) => id !== event.pointerId)?.[1];
    fingers.set(event.pointerId, now);
    if (other !== undefined) {
      // Fingers one above the other would zoom without bound.
      const [from, to] = [before, now].map((pixel) => Math.max(Math.abs(pixel - other), 3 * LEAST_DRAG));
      view.zoom(to / from, view.timeAt(other));
    } else if (view.isZoomed) {
      view.move(((before - now) / view.width) * view.length);
    } else {
      chart.pointAt(event);
    }
  });
  for (const name of ["pointerup", "pointercancel"]) {
    listen(chart, "touch", name, (event) => fingers.delete(event.pointerId));
  }
}

// A pen counts as a mouse. The chart is drawn again after each event.
function listen(chart, device, name, handle) {
  chart.area.addEventListener(name, (event) => {
    if ((event.pointerType === "touch") !== (device === "touch")) return;
    handle(event);
    chart.draw();
  });
}

for (const root of document.querySelectorAll(".zoom")) {
  const chart = new Chart(root);
  // A single moment cannot be zoomed, so its figure stays.
  if (!(chart.view.length > 0)) continue;
  root.hidden = false;
  for (const follow of [followKeys, followWheel, followMouse, followFingers]) follow(chart);
  chart.draw();
  addEventListener("resize", () => chart.draw());
  root.closest("details")?.addEventListener("toggle", () => chart.draw());
}
