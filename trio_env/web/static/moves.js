// The list of a game's moves, with its mistakes and the agent's disagreements.
import { $, make, setup } from "./dom.js";
import { pagedByMove } from "./pages.js";

function row({ move, who, label, card, mistake, disagrees }) {
  const shown = card && make("b", { class: card.look, "--colour": setup.colours[card.number] }, card.number);
  return make("li", {}, make(
    "button",
    { "data-move": move, title: `${who}: ${label}`, tabindex: -1 },
    make("small", {}, move),
    make("span", { class: "label" }, make("span", { class: "quiet" }, `${who}: `), label.replace(/^Reveal | card$/g, "")),
    mistake && make("span", { class: "tag mistake", title: mistake }, "mistake"),
    disagrees ? make("span", { class: "tag differs" }, "differs") : null,
    shown,
  ));
}

/** A seat has not yet seen the cards of the moves to come. */
function markPresent({ move, seat }) {
  for (const button of $("moves").querySelectorAll("button")) {
    const number = Number(button.dataset.move);
    button.ariaCurrent = number === move;
    button.querySelector("b")?.toggleAttribute("hidden", seat !== null && number >= move);
  }
  const present = $("moves").querySelector("[aria-current=true]") ?? $("moves").lastElementChild;
  if (present) $("moves").scrollTop = present.offsetTop - $("moves").clientHeight / 2 + present.offsetHeight / 2;
}

function draw({ moves }, moment) {
  if (!$("moves").children.length) $("moves").replaceChildren(...moves.map(row));
  markPresent(moment);
}

const clear = () => $("moves").replaceChildren();

/** It comes after the table is drawn, since the agent has to weigh every move for it. */
export const drawMoves = pagedByMove("moves", ({ file, game, seat, agent }) => [file, game, seat, agent], clear, draw);
