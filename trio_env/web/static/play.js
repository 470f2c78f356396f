// A game against agents. The page sets the pace: it asks the server for one move at a time.
import { inSight, onSightChange } from "./attention.js";
import { $, address, request, setup, showProblem } from "./dom.js";
import { DOUBLE_PRESS, keepingFocus, moveFocus, playable, releaseCard } from "./focus.js";
import { drawHeading, drawTable } from "./table.js";

const TURN_END_PAUSE = 2; // times the pace
let frame = null; // the server's latest word on the game
let lingering = false; // the cards that ended a turn are still on show
let hinted = null; // the choice that was advised for this move
let paused = false;
let waiting = null; // in words, what the person has asked for and not yet got
let stepping = null; // the id of the game whose move is on its way
let requests = new AbortController(); // those about the position on show
let deals = 0;
let hasMovedOn = false; // since the hint was asked for, the person has turned to something else
const DEALING = "Dealing";
let timer;

export const currentGame = () => frame;
const choices = () => (frame && !lingering && waiting !== DEALING ? frame.choices : []);
const decline = () => choices().find((choice) => !choice.cards.length);
const buttonFor = (choice) => playable().find((card) => card.dataset.key === choice.cards[0]) ?? $("decline");

function statusOf(scene) {
  if (waiting) return waiting;
  if (hinted) return `Hint: ${hinted.label}.`;
  return paused && frame.waiting_for && !choices().length ? `Paused. ${scene.status}` : scene.status;
}

function draw() {
  const over = frame.waiting_for === null;
  const scene = lingering || over ? frame.scene : frame.cleared;
  keepingFocus(() => {
    drawHeading("play", `${scene.title}. ${scene.goal}.`, frame.rules);
    drawTable({ ...scene, status: statusOf(scene) }, { choices: choices(), remember: $("memory-aid").checked });
    $("decline").hidden = !decline();
    $("decline").dataset.actions = decline()?.action ?? "";
    $("decline").classList.remove("hinted");
    if (hinted) buttonFor(hinted).classList.add("hinted");
    $("hint").hidden = !choices().length;
    $("rematch").hidden = $("review").hidden = !over || waiting === DEALING;
    $("pause").hidden = over;
    $("status").ariaBusy = Boolean(waiting) || (stepping === frame.id && frame.waiting_for === "agent");
    $("table").dataset.moves = frame.moves;
  });
}

function schedule() {
  clearTimeout(timer);
  if (!frame || paused || waiting === DEALING || !inSight()) return;
  const pace = $("pace").valueAsNumber * 1000;
  if (lingering) {
    timer = setTimeout(() => {
      lingering = false;
      draw();
      schedule();
    }, pace * TURN_END_PAUSE);
  } else if (frame.waiting_for === "agent") {
    timer = setTimeout(step, frame.cleared.face_up.length ? pace : pace / 2);
  }
}

/** A browser has few connections, and agents that are stuck would take them all. */
function dropRequests() {
  requests.abort();
  requests = new AbortController();
}

function show(next) {
  dropRequests();
  frame = next;
  hinted = null;
  if (waiting !== DEALING) waiting = null;
  if (frame.problem) showProblem(frame.problem);
  lingering = frame.scene.lingering && frame.waiting_for !== null;
  draw();
  schedule();
}

function showFailure(failure) {
  showProblem(`The ${failure.replace(/\.$/, "")}. Resume tries again. The terminal shows the traceback.`);
  setPaused(true);
}

/** Play `action`, or without one let the agent on move play. */
async function step(action) {
  if (!frame || stepping === frame.id) return;
  const [{ id, moves }, { signal }] = [frame, requests];
  stepping = id;
  $("status").ariaBusy = action === undefined;
  const refusal = {};
  const next = await request(`games/${id}/step`, { moves, action }, signal).catch((error) => {
    if (error.status !== 409) refusal.message = error.message; // with 409, another tab has moved
    return request(`games/${id}`, undefined, signal).catch(() => frame);
  });
  if (signal.aborted) return; // the game has been left meanwhile
  stepping = null;
  if (action !== undefined) showProblem(null); // not sooner, or nobody could read it
  if (next.moves !== moves + 1) releaseCard();
  show(next);
  if (next.failure) return showFailure(next.failure);
  if (!refusal.message) return;
  showProblem(refusal.message);
  if (action === undefined) setPaused(true);
}

function setPaused(value) {
  paused = value;
  sessionStorage.paused = paused ? frame.id : ""; // for a reload
  $("pause").textContent = paused ? "Resume" : "Pause";
  $("pause").classList.toggle("primary", paused);
  draw();
  schedule();
}

/** The hinted card gets the focus after `delay`, unless the person has gone elsewhere by then. */
async function hint(delay) {
  if (waiting || !choices().length) return;
  const [asked, { signal }] = [frame, requests];
  const delayed = new Promise((resolve) => (delay ? setTimeout(resolve, delay) : resolve()));
  const isWanted = () => frame === asked && waiting !== DEALING;
  releaseCard(); // Enter is now meant for the hint
  waiting = "Waiting for the hint";
  draw();
  hasMovedOn = false;
  const { action, moves } = await request(`games/${asked.id}/hint`, undefined, signal).catch((error) => {
    if (isWanted()) showProblem(`No hint: ${error.message}`);
    return {};
  });
  if (!isWanted()) return;
  waiting = null;
  hinted = moves === asked.moves && choices().find((choice) => choice.action === action);
  draw();
  await delayed;
  if (hinted && isWanted() && inSight() && !hasMovedOn) buttonFor(hinted).focus();
}

/** `before` is called just before the game is shown. Of several deals, the last one counts. */
export async function deal(table, agents, before) {
  const number = ++deals;
  setDealing(true);
  const next = await request("games", { table, agents, replaces: frame?.id }).finally(() => {
    if (number === deals) setDealing(false);
  });
  if (number !== deals) return;
  // Coming from the analysis board, the browser's Back button returns to it.
  history[location.hash.includes("file=") ? "pushState" : "replaceState"](null, "", address({ play: next.id }));
  enter(next, before);
}

function setDealing(isDealing) {
  waiting = isDealing ? DEALING : null;
  $("new-game").ariaBusy = isDealing;
  if (frame) draw();
  schedule();
}

export async function resume(id, before) {
  enter(await request(`games/${encodeURIComponent(id)}`), before);
}

function enter(next, before) {
  before?.();
  leave();
  showProblem(null);
  show(next);
  setPaused(sessionStorage.paused === next.id);
  if (next.failure) showFailure(next.failure);
}

export function leave() {
  releaseCard();
  dropRequests();
  frame = stepping = null;
  deals += 1;
  setDealing(false);
}

export const keys = {
  h: () => hint(0),
  p: () => frame?.waiting_for && $("pause").click(),
  m: () => $("memory-aid").click(),
  arrowright: () => moveFocus(1),
  arrowleft: () => moveFocus(-1),
};

$("table").addEventListener("click", ({ target }) => {
  const button = target.closest("[data-actions]");
  if (button) step(parseInt(button.dataset.actions));
});
$("hint").onclick = () => hint(DOUBLE_PRESS); // or a second Enter on the button would play the card
$("pause").onclick = () => {
  if (paused) showProblem(null); // an agent that failed is asked again
  if (frame) setPaused(!paused);
};
$("rematch").onclick = () => deal(frame.table, frame.agents);
$("review").onclick = async () => {
  const { id } = await request(`games/${frame.id}/review`, {});
  location.hash = address({ file: id, seat: frame.scene.viewer, agent: frame.adviser });
};
onSightChange(schedule);
addEventListener("pointerdown", () => (hasMovedOn = true));
addEventListener("keydown", ({ key }) => (hasMovedOn ||= !/^(enter|h|m|p| )$/i.test(key)));

// A reload keeps these two settings, unless the command has been run again with other ones.
const SETTINGS = `settings ${setup.pace} ${setup.memory_aid}`;
function applySettings() {
  $("pace-shown").value = `${$("pace").valueAsNumber.toFixed(1)} s`;
  if (!frame) return;
  sessionStorage[SETTINGS] = JSON.stringify({ pace: $("pace").value, memory_aid: $("memory-aid").checked });
  draw();
  schedule();
}
const settings = JSON.parse(sessionStorage[SETTINGS] ?? "null") ?? setup;
$("pace").max = Math.max(3, settings.pace);
$("pace").value = settings.pace;
$("memory-aid").checked = settings.memory_aid;
$("pace").oninput = $("memory-aid").onchange = applySettings;
applySettings();
