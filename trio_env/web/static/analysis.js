// The analysis board: any position of a record, with a seat's belief and an agent's opinion.
import { inSight, onSightChange } from "./attention.js";
import { clearBelief, drawBelief } from "./belief.js";
import { $, address, fillSelect, query, request, setup, showProblem } from "./dom.js";
import { listGames, seatIn } from "./games.js";
import { clearGraph, drawGraph, moveAt } from "./graph.js";
import { clearMoves, drawMoves } from "./moves.js";
import { clearOpinion, drawOpinion } from "./opinion.js";
import { dropRequests, latestOf } from "./requests.js";
import { drawHeading, drawTable, faceDown } from "./table.js";

const askNext = latestOf("/next");
let wanted = null; // {file, game, move, seat, agent, reading}
let shown = null; // the last of those that was drawn
let position = null; // and the server's answer to it
let loading = null; // a promise, while `shown` is catching up
let playing = false;
let timer;

export const currentView = () => wanted;
const differ = (one, other, ...keys) => keys.some((key) => String(one?.[key]) !== String(other?.[key]));

function draw() {
  const { name, scene, moves, games, unfinished, opinion } = position;
  const which = `game ${shown.game} of ${games}${unfinished ? ", unfinished" : ""}`;
  const status = unfinished && shown.move === moves ? "The game was left unfinished here." : scene.status;
  drawHeading("analysis", `${name}, ${which}. ${scene.title}.`, position.rules);
  drawTable({ ...scene, status }, { sound: opinion?.sound });
  drawBelief(position);
  drawOpinion(shown, position);
  $("chances").hidden = !position.can_forecast;
  if (position.can_forecast) drawGraph(shown);
  drawMoves(shown);
  $("status").ariaBusy = false;
  Object.assign($("reading"), { checked: position.can_read && Boolean(wanted.reading), disabled: !position.can_read });
  Object.assign($("scrub"), { max: moves, value: wanted.move });
  Object.assign($("game"), { max: games, value: wanted.game, defaultValue: wanted.game });
  $("move").value = `Move ${shown.move} of ${moves}, turn ${scene.turn}`;
  const seats = scene.seats.map(({ seat, name }) => [seat, `${seat}: ${name}`]);
  fillSelect($("seat"), [["", "Spectator"], ...seats], wanted.seat ?? "");
  fillSelect($("agent"), setup.offered.map((name) => [name, name]), wanted.agent);
}

/** What one viewer may see goes at once, before the server has answered for the next. */
function clearFor(next) {
  if (!differ(wanted, next, "file", "game", "seat", "agent")) return;
  dropRequests();
  clearOpinion();
  clearMoves();
  if (!differ(wanted, next, "file", "game", "seat")) return;
  clearGraph();
  clearBelief();
  if (!shown || !next) return;
  drawTable(faceDown(position.scene));
  $("status").ariaBusy = true;
}

/** One request at a time, always for the latest wish, so that scrubbing builds no queue. */
async function load() {
  try {
    while (wanted && shown !== wanted) {
      const asked = wanted;
      const { file, agent: _, ...fields } = asked;
      const answer = await request(`files/${encodeURIComponent(file)}?${query(fields)}`).catch((error) => {
        if (asked !== wanted) return;
        if (!error.message.startsWith("seat must be")) throw error;
        wanted = { ...wanted, seat: 0 }; // this game has fewer seats, which is no reason to show every card
      });
      if (!answer || differ(asked, wanted, "file", "game", "seat", "agent")) continue;
      [shown, position] = [asked, answer];
      showProblem(null);
      draw();
    }
    setPlaying(Boolean(wanted) && playing);
  } catch (error) {
    setPlaying(false);
    // The last position comes back, but not with every card shown if a seat has been chosen since.
    if (!shown || shown.seat !== null || wanted.seat === null) {
      wanted = shown;
      if (shown) draw();
    } else if (differ(wanted, shown, "file", "game", "move")) {
      wanted = { ...shown, seat: wanted.seat };
      await load();
    }
    throw error;
  } finally {
    if (wanted) history.replaceState(null, "", address(wanted));
  }
}

function change(fields) {
  const next = { ...wanted, ...fields };
  clearFor(next);
  wanted = next;
  $("search").replaceChildren();
  $("search").ariaBusy = false;
  loading ??= load().finally(() => (loading = null));
  return loading;
}

const goTo = (move) => change({ move: Math.min(Math.max(move, 0), position.moves) });

const showGame = async (game) => change({ game, move: 0, seat: await seatIn(wanted.file, game, wanted.seat) });

/** `kind` is "disagreement" or "mistake". A seat has to ask as one that has seen the game to its end. */
async function goToNext(kind) {
  setPlaying(false);
  const from = wanted;
  $("search").textContent = `Looking for a ${kind}`;
  $("search").ariaBusy = true;
  const found = await askNext({ ...from, kind, after: from.move, move: position.moves }).catch((error) => {
    $("search").replaceChildren();
    $("search").ariaBusy = false;
    throw error;
  });
  if (!found || wanted !== from) return;
  if (found.move !== null) return goTo(found.move);
  $("search").textContent = `No later ${kind}${from.seat === null ? "" : " in this seat's moves"}.`;
  $("search").ariaBusy = false;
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
  return change({ file, game, move: Number(move), seat, agent, reading: String(reading) === "true" || null });
}

export function leave() {
  setPlaying(false);
  clearFor(null);
  wanted = shown = null;
  $("status").ariaBusy = false;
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
$("list-games").onclick = () => listGames(wanted, showGame);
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
