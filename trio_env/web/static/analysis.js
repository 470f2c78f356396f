// The analysis board: any moment of a record, with a seat's belief and an agent's opinion.
import { inSight, onSightChange } from "./attention.js";
import { drawBelief } from "./belief.js";
import { $, address, fillSelect, make, percent, query, request, setup, showProblem } from "./dom.js";
import { listGames } from "./games.js";
import { drawGraph, moveAt } from "./graph.js";
import { drawMoves } from "./moves.js";
import { drawHeading, drawTable } from "./table.js";

let wanted = null; // {file, game, move, seat, agent, reading}
let shown = null; // the last of those that was drawn
let position = null; // and the server's answer to it
let loading = false;
let playing = false;
let timer;

function verdictOn({ mistake, disagrees }) {
  const agent = disagrees === null ? "" : disagrees ? "The agent disagrees." : "The agent agrees.";
  return [mistake && `Mistake: ${mistake}.`, agent].filter(Boolean).join(" ");
}

function drawOpinion({ opinion, scene }) {
  $("opinion-title").textContent = opinion
    ? `What it would do next in seat ${opinion.mover} (${scene.seats[opinion.mover].name})`
    : "The record ends here";
  const rows = (opinion?.actions ?? []).map(({ label, probability, chosen, played }) =>
    make(
      "li",
      { "--share": `${100 * (probability ?? chosen)}%`, title: label },
      make("span", { class: "label" }, label),
      played ? make("span", { class: "tag played" }, "played") : null,
      probability !== null ? percent(probability) : chosen ? "its choice" : opinion.disagrees ? null : "as good",
    ));
  const hidden = opinion && !rows.length && `Not shown from seat ${scene.viewer}: it would give away the mover's cards.`;
  const note = opinion?.problem ?? hidden;
  $("opinion").replaceChildren(...(note ? [make("li", {}, note)] : rows));
  $("opinion").scrollTop = 0;
  $("verdict").textContent = opinion ? verdictOn(opinion) : "";
  $("verdict").classList.toggle("fault", Boolean(opinion?.mistake || opinion?.disagrees));
}

function draw() {
  const { name, scene, moves, games, unfinished } = position;
  const which = `game ${shown.game} of ${games}${unfinished ? ", unfinished" : ""}`;
  drawHeading("analysis", `${name}, ${which}. ${scene.title}.`, position.rules);
  drawTable(unfinished && shown.move === moves ? { ...scene, status: "The game was left unfinished here." } : scene);
  drawOpinion(position);
  drawBelief(position);
  $("reading").checked = Boolean(wanted.reading);
  drawGraph(shown);
  drawMoves(shown);
  Object.assign($("scrub"), { max: moves, value: wanted.move });
  Object.assign($("game"), { max: games, value: wanted.game, defaultValue: wanted.game });
  $("move").value = `Move ${shown.move} of ${moves}, turn ${scene.turn}`;
  const seats = scene.seats.map(({ seat, name }) => [seat, `${seat}: ${name}`]);
  fillSelect($("seat"), [["", "Spectator"], ...seats], wanted.seat ?? "");
  fillSelect($("agent"), setup.offered.map((name) => [name, name]), wanted.agent);
}

const ask = ({ file, ...moment }, route = "") => request(`files/${encodeURIComponent(file)}${route}?${query(moment)}`);

/** One request at a time, always for the latest wish, so that scrubbing builds no queue. */
async function load() {
  if (loading) return;
  loading = true;
  try {
    while (wanted && shown !== wanted) {
      const asked = wanted;
      const answer = await ask(asked).catch((error) => {
        const lacksSeat = shown && asked.seat !== null && error.message.startsWith("seat must be");
        if (!lacksSeat) throw error;
        wanted &&= { ...wanted, seat: null }; // this game has fewer seats than the last
      });
      if (!wanted) return;
      if (!answer) continue;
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

const showGame = (game) => change({ game, move: 0 });

/** `kind` is "disagreement" or "mistake". */
async function goToNext(kind) {
  setPlaying(false);
  const from = wanted;
  const { move } = await ask({ ...from, kind }, "/next");
  if (wanted !== from) return;
  if (move !== null) return goTo(move);
  $("verdict").textContent = `No later ${kind}${from.seat === null ? "" : " in this seat's moves"}.`;
  $("verdict").classList.remove("fault");
}

function setPlaying(value) {
  playing = value && wanted.move < position.moves;
  $("autoplay").textContent = playing ? "Pause" : "Play";
  clearTimeout(timer);
  if (!playing || !inSight()) return;
  timer = setTimeout(() => goTo(wanted.move + 1), 1000 * setup.pace * (1 + position.scene.lingering));
}

export function open({ file, game = 1, move = 0, seat = null, agent = setup.adviser, reading }) {
  setPlaying(false);
  return change({ file, game, move: Number(move), seat, agent, reading: reading === "true" || null });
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
  d: () => $("next-disagreement").click(),
  m: () => $("next-mistake").click(),
  g: () => $("list-games").click(),
  b: () => $("reading").click(),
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
$("reading").onchange = () => change({ reading: $("reading").checked || null });
$("game").onchange = () => {
  const { value, max } = $("game");
  $("game").value = $("game").defaultValue = Math.min(Math.max(Math.round(value), 1), max);
  return showGame($("game").value);
};
$("list-games").onclick = () => listGames(shown, showGame);
$("next-disagreement").onclick = () => goToNext("disagreement");
$("next-mistake").onclick = () => goToNext("mistake");
$("moves").onclick = ({ target }) => {
  const move = target.closest("button")?.dataset.move;
  if (move) return goTo(Number(move));
};
$("graph").onclick = (event) => {
  const move = moveAt(event);
  if (move !== null) return goTo(move);
};
onSightChange(() => setPlaying(playing));
