// A game against agents. The page sets the pace: it asks the server for one move at a time.
import { inSight, onSightChange } from "./attention.js";
import { $, address, request, setup, showProblem } from "./dom.js";
import { keepingFocus, moveFocus, playable } from "./focus.js";
import { drawHeading, drawTable } from "./table.js";

const TURN_END_PAUSE = 2; // times the pace
let frame = null; // the server's latest word on the game
let lingering = false; // the cards that ended a turn are still on show
let hinted = null; // the choice that was advised for this move
let paused = false;
let busy = false;
let timer;

export const currentGame = () => frame;
const choices = () => (frame && !lingering ? frame.choices : []);
const decline = () => choices().find((choice) => !choice.cards.length);
const buttonFor = (choice) => playable().find((card) => card.dataset.key === choice.cards[0]) ?? $("decline");

function statusOf(scene) {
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
    $("rematch").hidden = $("review").hidden = !over;
    $("table").dataset.moves = frame.moves;
  });
}

function schedule() {
  clearTimeout(timer);
  if (!frame || paused || !inSight()) return;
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

function show(next) {
  frame = next;
  hinted = null;
  if (frame.problem) showProblem(frame.problem);
  lingering = frame.scene.lingering && frame.waiting_for !== null;
  draw();
  schedule();
}

/** Play `action`, or without one let the agent on move play. */
async function step(action) {
  if (busy || !frame) return;
  busy = true;
  const { id, moves } = frame;
  try {
    const next = await request(`games/${id}/step`, { moves, action }).catch((error) => {
      if (error.status !== 409) throw error;
      return request(`games/${id}`); // another tab has moved
    });
    if (frame?.id !== id) return schedule(); // a new game has begun meanwhile
    if (action !== undefined) showProblem(null); // not sooner, or nobody could read it
    show(next);
  } catch (error) {
    if (frame?.id !== id) return schedule();
    showProblem(error.message);
    setPaused(action === undefined); // Resume then asks the agent again
  } finally {
    busy = false;
  }
}

function setPaused(value) {
  paused = value;
  sessionStorage.paused = paused ? frame.id : ""; // for a reload
  $("pause").textContent = paused ? "Resume" : "Pause";
  $("pause").classList.toggle("primary", paused);
  draw();
  schedule();
}

async function hint() {
  const { id } = frame;
  const { action, moves } = await request(`games/${id}/hint`);
  const choice = choices().find((each) => each.action === action);
  if (!choice || frame.id !== id || moves !== frame.moves) return;
  hinted = choice;
  draw();
  buttonFor(choice).focus();
}

export async function deal(table, agents) {
  const next = await request("games", { table, agents, replaces: frame?.id });
  // Coming from the analysis board, the browser's Back button returns to it.
  history[location.hash.includes("file=") ? "pushState" : "replaceState"](null, "", address({ play: next.id }));
  enter(next);
}

export async function resume(id) {
  enter(await request(`games/${encodeURIComponent(id)}`));
}

function enter(next) {
  showProblem(null);
  show(next);
  setPaused(sessionStorage.paused === next.id);
}

export function leave() {
  frame = null;
  clearTimeout(timer);
}

export const keys = {
  h: () => choices().length && $("hint").click(),
  p: () => $("pause").click(),
  m: () => $("memory-aid").click(),
  arrowright: () => moveFocus(1),
  arrowleft: () => moveFocus(-1),
};

$("table").addEventListener("click", ({ target }) => {
  const button = target.closest("[data-actions]");
  if (button) step(parseInt(button.dataset.actions));
});
$("hint").onclick = hint;
$("pause").onclick = () => {
  if (paused) showProblem(null); // an agent that failed is asked again
  if (frame) setPaused(!paused);
};
$("rematch").onclick = () => deal(frame.table, frame.agents);
$("review").onclick = async () => {
  const { id } = await request(`games/${frame.id}/review`, {});
  location.hash = address({ file: id, seat: frame.scene.viewer });
};
onSightChange(schedule);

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
