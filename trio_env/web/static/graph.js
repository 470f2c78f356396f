// The chances of winning along a game, as a graph to click on.
import { $, make, percent, setup } from "./dom.js";
import { latestOf, pageStart } from "./requests.js";

const COLOURS = ["#ffd166", "#8ecdff", "#ff8fa3", "#7be0ad", "#c9a7ff", "#fbf6ea"];

const askChances = latestOf("/chances");
let drawn = null; // {first, last}: the moves at its edges
let furthest = 0; // the latest move that was shown

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function draw({ first, last, sides }, { move, seat }) {
  drawn = { first, last };
  const x = (index) => (100 * index) / Math.max(last - first, 1);
  const lines = sides.map(({ side, chances }) => shape("polyline", {
    points: [chances[0], ...chances]
      .map((chance, index) => `${x(Math.max(index - 1, 0))},${100 - 100 * chance}`).join(" "),
    stroke: COLOURS[side],
  }));
  const now = x(move - first);
  $("graph").replaceChildren(
    shape("line", { class: "half", x1: 0, x2: 100, y1: 50, y2: 50 }),
    shape("line", { class: "now", x1: now, x2: now, y1: 0, y2: 100 }),
    ...lines,
  );
  $("graph-key").replaceChildren(...sides.map(({ side, name, chances }) =>
    make("li", { "--colour": COLOURS[side] }, make("span", {}, name), make("b", {}, percent(chances[move - first])))));
  $("graph-title").textContent = `Chance to win, as ${seat === null ? "each side" : "this seat"} sees it, if champions play on`;
}

function erase() {
  drawn = null;
  $("graph").replaceChildren();
  $("graph-key").replaceChildren();
}

export function clearGraph() {
  furthest = 0;
  erase();
}

/** A seat does not know how the game goes on, so its line ends at the latest move that was shown. */
export async function drawGraph(position) {
  const { file, game, seat, move } = position;
  const first = pageStart(move);
  furthest = Math.max(furthest, move);
  if (drawn?.first !== first) erase();
  const known = Math.min(furthest, first + setup.moves_per_page - 1);
  const page = await askChances({ file, game, seat, move: seat === null ? first : known }).catch((error) => {
    $("graph-title").textContent = `No chance to win can be given: ${error.message}`;
  });
  if (page) draw(page, position);
}

/** The move under the pointer, or null while there is no graph. */
export function moveAt({ clientX }) {
  const { left, width } = $("graph").getBoundingClientRect();
  return drawn && drawn.first + Math.round(((clientX - left) / width) * (drawn.last - drawn.first));
}
