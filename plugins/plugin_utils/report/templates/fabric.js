"use strict";
// Above this many pairs of switches, only the links with a finding and those of the chosen switch are drawn.
const MOST_LINES = 400;
const MOST_LISTED = 200;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const search = document.getElementById("search");
const matches = document.getElementById("matches");
const switches = all(".switch");
let chosen = null;

const searchText = (text, guid) => `${text} ${guid || ""}`.toLowerCase();
const nameOf = (box) => box.firstChild.textContent;
const index = switches.flatMap((box) => [
  { box, element: box, text: searchText(nameOf(box), box.dataset.guid), label: `${nameOf(box)} ${box.dataset.guid}` },
  ...all("i[data-guid]", box).map((cell) => ({
    box,
    element: cell,
    text: searchText(cell.title.replace(/^port \d+: | port \d+(, .*)?$/g, ""), cell.dataset.guid),
    label: `${nameOf(box)} ${cell.title}`,
  })),
]);

function drawLinks(map) {
  const pairs = new Map();
  for (const cell of all("i[data-peer]", map)) {
    const key = [cell.closest(".switch").id, cell.dataset.peer].sort().join(" ");
    const tone = ["error", "warning"].find((name) => cell.classList.contains(name) || pairs.get(key) === name);
    pairs.set(key, tone || "");
  }
  const origin = map.getBoundingClientRect();
  const paths = [];
  for (const [key, tone] of pairs) {
    const ids = key.split(" ");
    const isChosen = chosen && ids.includes(chosen.id);
    if (ids[0] === ids[1] || !(isChosen || tone || pairs.size <= MOST_LINES)) continue;
    const [upper, lower] = ids.map((id) => document.getElementById(id).getBoundingClientRect()).sort((a, b) => a.y - b.y);
    const point = (box, y) => `${box.x + box.width / 2 - origin.x} ${y - origin.y}`;
    const path = document.createElementNS(map.firstElementChild.namespaceURI, "path");
    path.setAttribute("d", `M${point(upper, upper.bottom)}L${point(lower, lower.top)}`);
    path.setAttribute("class", tone || (isChosen ? "chosen" : ""));
    paths.push(path);
  }
  // A few lines may cross the boxes, but many would hide them.
  map.firstElementChild.style.zIndex = pairs.size > MOST_LINES ? 2 : 0;
  map.firstElementChild.replaceChildren(...paths);
}

const drawAll = () => all(".map").forEach(drawLinks);

function show(boxes, found, lines) {
  for (const element of all(".shown, .found")) element.classList.remove("shown", "found");
  for (const box of boxes) box.classList.add("shown");
  for (const element of found) element.classList.add("found");
  document.body.classList.toggle("focused", boxes.length > 0);
  const more = lines.length > MOST_LISTED ? [`and ${lines.length - MOST_LISTED} more`] : [];
  matches.textContent = [...lines.slice(0, MOST_LISTED), ...more].join("\n");
  drawAll();
}

function find() {
  // A GUID may be pasted with colons, and with or without 0x and its leading zeros.
  const typed = search.value.trim().toLowerCase();
  const query = /^(0x)?[0-9a-f:]{12,}$/.test(typed) ? typed.replace(/^0x|:/g, "").replace(/^0+/, "") : typed;
  const hits = query ? index.filter((entry) => entry.text.includes(query)) : [];
  chosen = null;
  const lines = query && !hits.length ? ["Nothing found."] : hits.map((hit) => hit.label);
  show(hits.map((hit) => hit.box), hits.map((hit) => hit.element), lines);
  if (hits.length) hits[0].box.scrollIntoView({ block: "nearest" });
}

function choose(target) {
  const box = target.closest(".switch");
  const finding = target.closest("article");
  if (box && box !== chosen) {
    chosen = box;
    const peers = all("i[data-peer]", box).map((cell) => document.getElementById(cell.dataset.peer));
    show([box, ...peers], [box], all("i", box).map((cell) => `${nameOf(box)} ${cell.title}`));
  } else if (finding && !target.closest("input, label, summary")) {
    chosen = null;
    const boxes = finding.dataset.switches.split(" ").filter(Boolean).map((id) => document.getElementById(id));
    show(boxes, boxes, []);
    if (boxes.length) boxes[0].scrollIntoView({ block: "nearest" });
  } else if (target.closest(".map")) {
    find();
  }
}

search.addEventListener("input", find);
document.addEventListener("click", (event) => choose(event.target));
document.addEventListener("keydown", (event) => event.key === "Enter" && choose(event.target));
document.getElementById("print").addEventListener("click", () => window.print());
window.addEventListener("beforeprint", () => all("details").forEach((each) => (each.open = true)));
window.addEventListener("resize", drawAll);
// fabric.html#node07 opens with that search.
search.value = new URLSearchParams(`q=${location.hash.slice(1)}`).get("q");
find();
