// A game against agents. The page sets the pace: it asks the server for one move at a time.
import { $, address, request, setup, showProblem } from "./dom.js";
import { drawHeading, drawTable } from "./table.js";

const TURN_END_PAUSE = 2; // times the pace
let frame = null; // the server's latest word on the game
let lingering = false; // the cards that ended a turn are still on show
let paused = false;
let busy = false;
let timer;
let lastPlayed = null; // the card to which the keyboard's focus returns

export const currentGame = () => frame;
const choices = () => (frame && !lingering ? frame.choices : []);
const decline = () => choices().find((choice) => !choice.cards.length);
const playable = () => [...document.querySelectorAll("button.card, #decline:not([hidden])")];

function draw() {
  const over = frame.waiting_for === null;
  const scene = lingering || over ? frame.scene : frame.cleared;
  drawHeading("play", `${scene.title}. ${scene.goal}.`, frame.rules);
  drawTable(scene, { choices: choices(), remember: $("memory-aid").checked });
  $("decline").hidden = !decline();
  $("hint").hidden = !choices().length;
  $("rematch").hidden = $("review").hidden = !over;
  $("table").dataset.moves = frame.moves;
  if (lastPlayed && !document.activeElement.matches("input, select, dialog *, aside *, nav *")) {
    const cards = playable();
    (over ? $("rematch") : cards.find((card) => card.dataset.key === lastPlayed) ?? cards[0])?.focus();
  }
}

function schedule() {
  clearTimeout(timer);
  if (!frame || paused) return;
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
  showProblem(frame.problem);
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
  $("pause").textContent = paused ? "Resume" : "Pause";
  $("pause").classList.toggle("primary", paused);
  schedule();
}

async function hint() {
  const { id } = frame;
  const { action, moves } = await request(`games/${id}/hint`);
  const choice = choices().find((each) => each.action === action);
  if (!choice || frame.id !== id || moves !== frame.moves) return;
  const button = playable().find((card) => card.dataset.key === choice.cards[0]) ?? $("decline");
  button.classList.add("hinted");
  button.focus();
  $("status").textContent = `Hint: ${choice.label}.`;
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
  show(next);
  setPaused(false);
}

export function leave() {
  frame = null;
  clearTimeout(timer);
}

function moveFocus(steps) {
  const cards = playable();
  const from = cards.indexOf(document.activeElement);
  cards.at(from < 0 && steps < 0 ? -1 : (from + steps) % cards.length)?.focus();
}

function choose(event, action, key) {
  lastPlayed = event.detail === 0 ? key : null; // a click by key has no click count
  $("decline").classList.remove("hinted");
  step(action);
}

export const keys = {
  h: () => choices().length && $("hint").click(),
  p: () => $("pause").click(),
  m: () => $("memory-aid").click(),
  arrowright: () => moveFocus(1),
  arrowleft: () => moveFocus(-1),
};

$("table").addEventListener("click", (event) => {
  const card = event.target.closest("button.card");
  if (card) choose(event, parseInt(card.dataset.actions), card.dataset.key);
});
$("decline").onclick = (event) => choose(event, decline().action, "decline");
$("hint").onclick = hint;
$("pause").onclick = () => setPaused(!paused);
$("rematch").onclick = () => deal(frame.table, frame.agents);
$("review").onclick = async () => {
  const { id } = await request(`games/${frame.id}/review`, {});
  location.hash = address({ file: id, seat: frame.scene.viewer });
};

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
