// Draws the graph and lets it be explored. Stored text only ever goes into textContent and attributes.

const root = document.getElementById("graph");
const canvas = root.querySelector(".canvas");
const panel = root.querySelector(".chosen");
const status = root.querySelector("[role=status]");
const nodes = new Map();
const edges = new Map();
const camera = { x: 0, y: 0, scale: 1 };
const GOLDEN_ANGLE = 2.39996;
const LINK_LENGTH = 150;
const RADII = { person: 12, topic: 10 };
let chosen = null;

function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function make(tag, parent, attributes = {}) {
  return parent.appendChild(assign(document.createElementNS(canvas.namespaceURI, tag), attributes));
}

// A Chinese character is about as wide as two letters.
function shorten(text) {
  let width = 0;
  const all = [...text];
  const kept = all.filter((one) => (width += one.codePointAt(0) > 0x2e7f ? 2 : 1) <= 28);
  return kept.join("") + (kept.length < all.length ? "…" : "");
}

function addNode(memory, near, nth) {
  const element = make("g", canvas.querySelector(".nodes"), {
    class: `node ${memory.shape}`, tabindex: 0, role: "button", "aria-label": memory.label,
  });
  const radius = RADII[memory.shape] ?? 6;
  make("circle", element, { r: radius });
  const label = make("text", element);
  label.textContent = shorten(memory.label);
  const distance = 50 * Math.sqrt(nth + 1);
  const node = {
    ...memory, element, radius, caption: label, width: label.getComputedTextLength(),
    x: near.x + distance * Math.cos(nth * GOLDEN_ANGLE),
    y: near.y + distance * Math.sin(nth * GOLDEN_ANGLE),
  };
  element.addEventListener("click", () => expand(node));
  element.addEventListener("focus", () => bringIntoSight(node));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    expand(node);
  });
  nodes.set(node.id, node);
  return node;
}

function add(drawing, near = { x: 0, y: 0 }) {
  const fresh = drawing.nodes.filter(({ id }) => !nodes.has(id)).map((one, nth) => addNode(one, near, nth));
  for (const link of drawing.edges) {
    const key = [link.source, link.target].sort().join();
    if (edges.has(key)) continue;
    const element = make("line", canvas.querySelector(".edges"), { class: link.made ? "made" : "" });
    const label = make("text", canvas.querySelector(".edges"));
    label.textContent = link.label;
    edges.set(key, { element, label, width: label.getComputedTextLength(), ends: [nodes.get(link.source), nodes.get(link.target)] });
  }
  settle(fresh);
}

// Nodes repel and links pull. Only new nodes move, so that what was being read stays in place.
function settle(moving) {
  const all = [...nodes.values()];
  // The drawing takes the shape of its canvas, which on a phone is tall.
  const [across, down] = canvas.clientWidth > canvas.clientHeight ? [0.01, 0.06] : [0.2, 0];
  for (let heat = 40; heat > 0.3; heat *= 0.98) {
    for (const node of all) {
      node.fx = -node.x * across;
      node.fy = -node.y * down;
    }
    for (const node of moving) {
      for (const other of all) {
        const dx = node.x - other.x, dy = node.y - other.y;
        const push = 450 / (dx * dx + dy * dy + 25);
        node.fx += dx * push;
        node.fy += dy * push;
      }
    }
    for (const { ends: [a, b] } of edges.values()) {
      const dx = b.x - a.x, dy = b.y - a.y;
      const pull = 0.25 * (1 - LINK_LENGTH / Math.max(Math.hypot(dx, dy), 1));
      a.fx += dx * pull;
      a.fy += dy * pull;
      b.fx -= dx * pull;
      b.fy -= dy * pull;
    }
    for (const node of moving) {
      const step = Math.min(1, heat / Math.max(Math.hypot(node.fx, node.fy), 0.01));
      node.x += node.fx * step;
      node.y += node.fy * step;
    }
  }
}

// Zooming spreads the nodes and leaves their size alone, so more labels find room as one goes in.
function draw() {
  const { x, y, scale } = camera;
  const width = canvas.clientWidth;
  assign(canvas.firstElementChild, { transform: `translate(${x} ${y})` });
  const all = [...nodes.values()].sort((a, b) => (b === chosen) - (a === chosen));
  const taken = all.map((node) => ({ x: node.x * scale, y: node.y * scale, w: node.radius, h: node.radius - 2 }));
  const isFree = (box) => !taken.some((one) => Math.abs(one.x - box.x) < one.w + box.w && Math.abs(one.y - box.y) < one.h + box.h);
  for (const node of all) {
    const [left, top, w] = [node.x * scale, node.y * scale, node.width / 2 + 2];
    assign(node.element, { transform: `translate(${left} ${top})` });
    // A label takes the first free side of its node.
    const [across, down] = [node.radius + w + 2, node.radius + 11];
    const sides = [[0, down], [0, -down], [across, 0], [-across, 0]].map(([dx, dy]) => ({ x: left + dx, y: top + dy, w, h: 7 }));
    const box = sides.find((one) => x + one.x > w && x + one.x + w < width && isFree(one));
    const place = box ?? sides[0];
    assign(node.caption, { x: place.x - left, y: place.y - top });
    if (!node.element.classList.toggle("crowded", !box && node !== chosen)) taken.push(place);
  }
  for (const { element, label, width, ends: [a, b] } of edges.values()) {
    const boxes = [0.55, 0.7, 0.4].map((t) => ({ x: (a.x + (b.x - a.x) * t) * scale, y: (a.y + (b.y - a.y) * t) * scale, w: width / 2, h: 6 }));
    const box = boxes.find(isFree);
    assign(label, box ? { x: box.x, y: box.y, visibility: "visible" } : { visibility: "hidden" });
    if (box && width) taken.push(box);
    assign(element, { x1: a.x * scale, y1: a.y * scale, x2: b.x * scale, y2: b.y * scale });
    element.classList.toggle("near", a === chosen || b === chosen);
  }
}

function fit() {
  const span = (axis) => {
    const values = [...nodes.values()].map((node) => node[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return { middle: (least + most) / 2, size: Math.max(most - least, 1) };
  };
  const [across, down] = [span("x"), span("y")];
  const { clientWidth: width, clientHeight: height } = canvas;
  const fitting = Math.min(Math.max(width - 200, width * 0.7) / across.size, (height - 110) / down.size);
  // Any closer together and nodes would cover each other.
  camera.scale = Math.min(Math.max(fitting, 0.3), 1.6);
  camera.x = width / 2 - across.middle * camera.scale;
  camera.y = height / 2 - down.middle * camera.scale;
  draw();
}

function pan(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  draw();
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const change = Math.min(Math.max(camera.scale * factor, 0.05), 8) / camera.scale;
  camera.scale *= change;
  pan((x - camera.x) * (1 - change), (y - camera.y) * (1 - change));
}

function bringIntoSight(node) {
  const [x, y] = [camera.x + node.x * camera.scale, camera.y + node.y * camera.scale];
  const { clientWidth: width, clientHeight: height } = canvas;
  if (x < 0 || y < 0 || x > width || y > height) pan(width / 2 - x, height / 2 - y);
}

function choose(node) {
  chosen?.element.removeAttribute("aria-current");
  chosen = node;
  panel.hidden = !node;
  if (node) {
    node.element.setAttribute("aria-current", "true");
    panel.querySelector(".badge").textContent = node.badge;
    panel.querySelector(".words").textContent = node.text;
    panel.querySelector("a").href = node.page;
  }
  draw();
}

async function expand(node) {
  choose(node);
  try {
    const response = await fetch(node.around, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    add(await response.json(), node);
    fit();
  } catch {
    status.textContent = root.dataset.failure;
  }
}

const KEYS = {
  ArrowLeft: () => pan(60, 0),
  ArrowRight: () => pan(-60, 0),
  ArrowUp: () => pan(0, 60),
  ArrowDown: () => pan(0, -60),
  "+": () => zoom(1.3),
  "=": () => zoom(1.3),
  "-": () => zoom(1 / 1.3),
  0: fit,
  Escape: () => choose(null),
};
canvas.addEventListener("keydown", (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
});

let held = null;
canvas.addEventListener("pointerdown", (event) => {
  if (event.target.closest(".node") || event.button) return;
  held = event;
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (held?.pointerId !== event.pointerId) return;
  pan(event.clientX - held.clientX, event.clientY - held.clientY);
  held = event;
});
canvas.addEventListener("lostpointercapture", () => (held = null));
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
}, { passive: false });
for (const button of root.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
}
root.querySelector("[data-fit]").addEventListener("click", fit);

root.hidden = false;
document.getElementById("graph-list").open = false;
add(JSON.parse(root.dataset.drawing));
choose(nodes.get(root.dataset.start) ?? null);
fit();
