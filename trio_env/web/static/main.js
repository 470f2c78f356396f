// Chooses between a game and the analysis board, and runs the header's buttons and the keys.
import * as analysis from "./analysis.js";
import { $, address, query, request, setup, showProblem } from "./dom.js";
import { releaseCard } from "./focus.js";
import * as play from "./play.js";
import { chosenGame, fillForm } from "./seats.js";

async function followAddress() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  try {
    if (fields.file) {
      await analysis.open(fields);
      return play.leave();
    }
    if (fields.play) return await play.resume(fields.play, analysis.leave);
  } catch (error) {
    const cause = error.status === 422 ? `That address cannot be opened: ${error.message}.` : error.message;
    if (document.body.dataset.mode) return showProblem(cause);
    await start(fields.seat && (parseInt(fields.seat) || 0));
    return showProblem(`${cause} The page has started afresh.`);
  }
  await start();
}

const start = (seat) => (setup.opening ? analysis.open({ ...setup.opening, seat: seat ?? setup.opening.seat }) : deal(setup));

const deal = ({ table, agents }) => play.deal(table, agents, analysis.leave);

async function openRecord(file) {
  if (file.size > setup.max_upload) {
    throw new Error(`${file.name} is over ${setup.max_upload >> 20} MiB: open it with trio replay FILE --web.`);
  }
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(`The browser cannot read ${file.name}.`);
  });
  const { id, game, problem } = await request(`files?${query({ name: file.name })}`, new Blob([content]));
  const { seat, agent, reading } = analysis.currentView() ?? { seat: play.currentGame()?.scene.viewer };
  history.pushState(null, "", address({ file: id, game, seat, agent, reading }));
  await followAddress();
  if (problem) showProblem(problem);
}

function showDialog(id) {
  releaseCard(); // a dialog hands the focus back as it closes, where a second Enter would play the card
  $(id).showModal();
}

$("new-game").onclick = () => {
  fillForm(play.currentGame() ?? setup);
  showDialog("new-dialog");
};
$("new-cancel").onclick = () => $("new-dialog").close();
$("new-form").addEventListener("submit", () => deal(chosenGame()));
$("show-rules").onclick = () => showDialog("rules-dialog");
$("open-record").onclick = () => $("record-file").click();
$("record-file").onchange = () => {
  const [file] = $("record-file").files;
  $("record-file").value = ""; // so that the same file can be chosen again once it is mended
  if (file) return openRecord(file);
};

/** A slider needs its arrows, and a number its keys while it is being typed. */
function ownsKey(control, key) {
  if (control.type === "range") return key.length > 1;
  return control.type === "number" && control.value !== control.defaultValue;
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || ownsKey(event.target, key)) return;
  if (document.querySelector("dialog[open]")) return;
  const mode = document.body.dataset.mode === "analysis" ? analysis : play;
  const act = { n: () => $("new-game").click(), r: () => $("show-rules").click(), ...mode.keys }[key];
  if (!act) return;
  event.preventDefault();
  act();
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showProblem(event.reason.message);
});
addEventListener("hashchange", followAddress);
followAddress();
