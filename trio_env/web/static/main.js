// Chooses between a game and the analysis board, and runs the header's buttons and the keys.
import * as analysis from "./analysis.js";
import { $, address, fillSelect, make, request, setup, showProblem } from "./dom.js";
import * as play from "./play.js";

async function followAddress() {
  const fields = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  try {
    if (fields.file) {
      await analysis.open(fields);
      return play.leave();
    }
    if (fields.play) {
      await play.resume(fields.play);
      return analysis.leave();
    }
  } catch (error) {
    if (document.body.dataset.mode) throw error;
    await start();
    return showProblem(`${error.message}, so the page has started afresh.`);
  }
  await start();
}

const start = () => (setup.opening ? analysis.open(setup.opening) : deal(setup.table, setup.agents));

async function deal(table, agents) {
  await play.deal(table, agents);
  analysis.leave();
}

function listSeats(chosen) {
  const { players, sides } = setup.tables.find(({ name }) => name === $("new-table").value);
  const options = setup.offered.map((name) => [name, name]);
  $("new-agents").replaceChildren(...Array.from({ length: players - 1 }, (_, index) =>
    make(
      "label",
      {},
      `Seat ${index + 1}${index + 1 === sides ? ", your partner" : ""}`,
      fillSelect(make("select"), options, chosen[index] ?? chosen[0]),
    )));
}

const chosenAgents = () => [...$("new-agents").querySelectorAll("select")].map((select) => select.value);

$("new-game").onclick = () => {
  const { table, agents } = play.currentGame() ?? setup;
  fillSelect($("new-table"), setup.tables.map(({ name, title }) => [name, title]), table);
  listSeats(agents);
  $("new-dialog").showModal();
};
$("new-table").onchange = () => listSeats(chosenAgents());
$("new-cancel").onclick = () => $("new-dialog").close();
$("new-form").addEventListener("submit", () => deal($("new-table").value, chosenAgents()));
$("show-rules").onclick = () => $("rules-dialog").showModal();
$("open-record").onclick = () => $("record-file").click();
$("record-file").onchange = async () => {
  const [file] = $("record-file").files;
  $("record-file").value = ""; // so that the same file can be chosen again once it is mended
  if (!file) return;
  if (file.size > setup.max_upload) {
    return showProblem(`${file.name} is over ${setup.max_upload >> 20} MiB: open it with trio replay FILE --web.`);
  }
  const { id } = await request(`files?${new URLSearchParams({ name: file.name })}`, file);
  location.hash = address({ file: id });
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const ownsKey = key.length > 1 ? "input:not([type=checkbox]), select" : "input[type=number], select";
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.(ownsKey)) return;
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
