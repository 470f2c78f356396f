// The analysis board: any moment of a record, with a seat's belief and an agent's opinion.
import { $, address, fillSelect, make, request, setup, showProblem } from "./dom.js";
import { drawHeading, drawTable } from "./table.js";

let wanted = null; // {file, game, move, seat, agent}
let shown = null; // the last of those that was drawn
let position = null; // and the server's answer to it
let loading = false;
let playing = false;
let timer;

const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

function drawOpinion({ opinion, scene }) {
  $("opinion-title").textContent = opinion
    ? `What it would do next in seat ${opinion.mover} (${scene.seats[opinion.mover].name})`
    : "The record ends here";
  const rows = (opinion?.actions ?? []).map(({ label, probability, chosen, played }) =>
    make(
      "li",
      { "--share": `${100 * (probability ?? chosen)}%`, title: label },
      make("span", { class: "label" }, label),
      played ? make("span", { class: "played" }, "played") : null,
      probability === null ? (chosen ? "its choice" : null) : percent(probability),
    ));
  const hidden = opinion && !rows.length && `Not shown from seat ${scene.viewer}: it would give away the mover's cards.`;
  const note = opinion?.problem ?? hidden;
  $("opinion").replaceChildren(...(note ? [make("li", {}, note)] : rows));
}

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
      chance >= 0.005 ? Math.round(100 * chance) : chance > 0 ? "·" : null,
    ));
  return make(
    "tr",
    {},
    index ? null : make("th", { class: "holder", rowspan: group.length, colspan: 2, scope: "rowgroup" }, name),
    make("th", { class: "place", scope: "row" }, holder === null ? place : end),
    ...cells,
  );
}

function drawBelief({ belief, believer, scene }) {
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

function draw() {
  const { scene, moves, games } = position;
  const which = games > 1 ? `, game ${shown.game} of ${games}` : "";
  drawHeading("analysis", `${position.name}${which}. ${scene.title}.`, position.rules);
  drawTable(scene);
  drawOpinion(position);
  drawBelief(position);
  Object.assign($("scrub"), { max: moves, value: wanted.move });
  Object.assign($("game"), { max: games, value: wanted.game });
  $("move").value = `Move ${shown.move} of ${moves}, turn ${scene.turn}`;
  const seats = scene.seats.map(({ seat, name }) => [seat, `${seat}: ${name}`]);
  fillSelect($("seat"), [["", "Spectator"], ...seats], wanted.seat ?? "");
  fillSelect($("agent"), setup.offered.map((name) => [name, name]), wanted.agent);
}

/** One request at a time, always for the latest wish, so that scrubbing builds no queue. */
async function load() {
  if (loading) return;
  loading = true;
  try {
    while (wanted && shown !== wanted) {
      const asked = wanted;
      const { file, ...query } = asked;
      const answer = await request(`files/${encodeURIComponent(file)}?${address(query).slice(1)}`);
      if (!wanted) return;
      [shown, position] = [asked, answer];
      showProblem(null);
      draw();
    }
    history.replaceState(null, "", address(shown));
    setPlaying(playing);
  } catch (error) {
    wanted &&= shown;
    setPlaying(false);
    throw error;
  } finally {
    loading = false;
  }
}

function change(fields) {
  wanted = { ...wanted, ...fields };
  return load();
}

const goTo = (move) => change({ move: Math.min(Math.max(move, 0), position.moves) });

function setPlaying(value) {
  playing = value && wanted.move < position.moves;
  $("autoplay").textContent = playing ? "Pause" : "Play";
  clearTimeout(timer);
  if (playing) timer = setTimeout(() => goTo(wanted.move + 1), 1000 * setup.pace * (1 + position.scene.lingering));
}

export function open({ file, game = 1, move = 0, seat = null, agent = setup.adviser }) {
  setPlaying(false);
  return change({ file, game, move: Number(move), seat, agent });
}

export function leave() {
  setPlaying(false);
  wanted = shown = null;
}

export const keys = {
  arrowright: () => $("forward").click(),
  arrowleft: () => $("back").click(),
  home: () => $("to-start").click(),
  end: () => $("to-end").click(),
  p: () => $("autoplay").click(),
  s: () => change({ seat: $("seat").options[$("seat").selectedIndex + 1]?.value ?? null }),
};

$("to-start").onclick = () => goTo(0);
$("back").onclick = () => goTo(wanted.move - 1);
$("forward").onclick = () => goTo(wanted.move + 1);
$("to-end").onclick = () => goTo(Infinity);
$("scrub").oninput = () => goTo($("scrub").valueAsNumber);
$("autoplay").onclick = async () => {
  if (wanted.move === position.moves) await goTo(0);
  setPlaying(!playing);
};
$("seat").onchange = () => change({ seat: $("seat").value || null });
$("agent").onchange = () => change({ agent: $("agent").value });
$("game").onchange = () => change({ game: $("game").value, move: 0, seat: null });
