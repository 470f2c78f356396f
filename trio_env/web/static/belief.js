// A seat's belief, as a heat map.
import { $, make, percent, setup } from "./dom.js";

function beliefRow({ holder, place, chances, truth }, index, group, scene) {
  const name = holder === null ? "Middle" : scene.seats[holder].name;
  const end = index === 0 ? "low" : index === group.length - 1 ? "high" : "";
  const cells = chances.map((chance, column) =>
    make(
      "td",
      {
        class: `${chance > 0.35 ? "bright" : ""} ${truth === column + 1 ? "truth" : ""}`,
        "--share": `${100 * chance ** 0.7}%`, // so that small chances still show
        title: `${column + 1}: ${percent(chance)}`,
      },
      chance >= 0.005 ? Math.min(Math.round(100 * chance), chance < 1 ? 99 : 100) : chance > 0 ? "·" : null,
    ));
  return make(
    "tr",
    {},
    index ? null : make("th", { class: "holder", rowspan: group.length, colspan: 2, scope: "rowgroup" }, name),
    make("th", { class: "place", scope: "row" }, holder === null ? place : end),
    ...cells,
  );
}

export function clearBelief() {
  for (const id of ["belief", "belief-key"]) $(id).replaceChildren();
  $("belief-title").textContent = "Belief";
}

export function drawBelief({ belief, believer, scene }) {
  $("belief-title").textContent = `Belief of seat ${believer} (${scene.seats[believer].name})`;
  $("belief-key").textContent = "Each row is a card, with the chance of each number in percent."
    + (scene.viewer === null ? " Pink frames mark the truth." : "");
  const numbers = (belief[0]?.chances ?? []).map((_, column) =>
    make("th", { "--colour": setup.colours[column + 1], scope: "col" }, column + 1));
  const groups = [...Map.groupBy(belief, (row) => row.holder).values()];
  $("belief").replaceChildren(
    make("thead", {}, make("tr", {}, make("td", { class: "corner", colspan: 3 }), ...numbers)),
    ...groups.map((group) => make("tbody", {}, ...group.map((row, index) => beliefRow(row, index, group, scene)))),
  );
}
