// The chances of winning along a game, as a graph to click on.
import { $, make, percent } from "./dom.js";
import { pagedByMove } from "./pages.js";

const COLOURS = ["#ffd166", "#8ecdff", "#ff8fa3", "#7be0ad", "#c9a7ff", "#fbf6ea"];

let drawn = null; // {first, last}: the moves at its edges
let furthest = { topic: null, move: 0 };

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function draw({ topic, first, sides }, { move, seat }) {
  furthest = { topic, move: Math.max(move, furthest.topic === topic ? furthest.move : 0) };
  drawn = { first, last: first + sides[0].chances.length - 1 };
  const x = (index) => (100 * index) / Math.max(drawn.last - first, 1);
  // A seat does not know how the game goes on, so its line ends at the latest move that was shown.
  const stop = seat === null ? undefined : furthest.move - first + 1;
  const lines = sides.map(({ side, chances }) => shape("polyline", {
    points: [chances[0], ...chances.slice(0, stop)]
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
  $("graph-title").textContent = `Chance to win, as ${seat === null ? "each side" : "this seat"} sees it`;
}

function clear() {
  drawn = null;
  $("graph").replaceChildren();
  $("graph-key").replaceChildren();
}

export const drawGraph = pagedByMove("chances", ({ file, game, seat }) => [file, game, seat], clear, draw);

/** The move under the pointer, or null while there is no graph. */
export function moveAt({ clientX }) {
  const { left, width } = $("graph").getBoundingClientRect();
  return drawn && drawn.first + Math.round(((clientX - left) / width) * (drawn.last - drawn.first));
}
