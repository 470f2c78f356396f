// The list of a game's moves, with its mistakes and the agent's disagreements.
import { $, make, setup } from "./dom.js";
import { latestOf, pageStart } from "./requests.js";

const [askMoves, askAgent] = [latestOf("/moves"), latestOf("/moves")];
const differing = new Set(); // the moves that the agent would not make
let drawn = null; // the server's answer that is on show

function row({ move, who, label, card, mistake }) {
  const shown = card && make("b", { class: card.look, "--colour": setup.colours[card.number] }, card.number);
  const mover = who && make("span", { class: "quiet" }, `${who}: `);
  return make("li", {}, make(
    "button",
    { "data-move": move, class: who ? "" : "quiet", tabindex: -1 },
    make("small", {}, move),
    make("span", { class: "label" }, mover, label.replace(/^Reveal | card$/g, "")),
    mistake && make("span", { class: "tag mistake", title: mistake }, "mistake"),
    shown,
  ));
}

function markRows({ move, seat }) {
  for (const button of $("moves").querySelectorAll("button")) {
    const number = Number(button.dataset.move);
    button.ariaCurrent = number === move;
    if (differing.has(number) && (seat === null || number <= move) && !button.querySelector(".differs")) {
      button.querySelector(".label").after(make("span", { class: "tag differs" }, "differs"));
    }
  }
  const present = $("moves").querySelector("[aria-current=true]") ?? $("moves").lastElementChild;
  if (present) $("moves").scrollTop = present.offsetTop - $("moves").clientHeight / 2 + present.offsetHeight / 2;
}

export function clearMoves() {
  drawn = null;
  differing.clear();
  $("moves").replaceChildren();
}

/** The agent's marks come after the rows, since it has to weigh every move for them. */
export async function drawMoves(position) {
  const { file, game, seat, agent } = position;
  const asked = { file, game, seat, move: seat === null ? pageStart(position.move) : position.move };
  const judging = askAgent({ ...asked, agent });
  $("moves-title").ariaBusy = true;
  const page = await askMoves(asked);
  if (!page) return;
  if (page !== drawn) $("moves").replaceChildren(...page.moves.map(row));
  drawn = page;
  markRows(position);
  const judged = await judging;
  if (!judged) return;
  for (const { move, disagrees } of judged.moves) if (disagrees) differing.add(move);
  $("moves-title").ariaBusy = false;
  markRows(position);
}
