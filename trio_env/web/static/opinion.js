// The verdict on the move at hand, the replies that led to it, and what the chosen agent would do in its place.
import { $, make, percent } from "./dom.js";
import { latestOf } from "./requests.js";

const askAgent = latestOf("");
const MOST_NAMED = 3; // sound moves in the verdict

function mistakeInWords({ mistake, sound }) {
  const moves = sound.map(({ label }) => label.replace(/^Reveal /, ""));
  const named = moves.length > MOST_NAMED ? "The sound moves have" : `Sound: ${moves.join(", or ")}, with`;
  return `Mistake: ${mistake}. ${named} a green frame.`;
}

function agentInWords({ mistake, disagrees }) {
  if (disagrees === null) return null;
  if (disagrees) return "The agent disagrees.";
  return mistake ? "The agent might make this mistake too." : "The agent agrees.";
}

function drawVerdict(opinion) {
  const sentences = opinion ? [opinion.mistake && mistakeInWords(opinion), agentInWords(opinion)] : [];
  $("verdict").textContent = sentences.filter(Boolean).join(" ");
  $("verdict").classList.toggle("fault", Boolean(opinion?.mistake || opinion?.disagrees));
}

function row({ label, probability, chosen, played, sound }, { disagrees }) {
  return make(
    "li",
    { "--share": `${100 * (probability ?? chosen)}%` },
    make("span", { class: "label" }, label),
    sound ? make("span", { class: "tag sound" }, "sound") : null,
    played ? make("span", { class: "tag played" }, "played") : null,
    probability !== null ? percent(probability) : chosen ? "its choice" : disagrees ? null : "it might too",
  );
}

function drawRows(...rows) {
  $("opinion").replaceChildren(...rows);
  $("opinion").scrollTop = 0;
}

/** A model's words are text, whatever markup they hold. */
function drawReplies(replies) {
  $("replies-panel").hidden = !replies.length;
  $("replies").replaceChildren(...replies.map((text) => make("li", { class: text ? "" : "quiet" }, text || "(empty)")));
  $("replies").scrollTop = 0;
}

export function clearOpinion() {
  drawReplies([]);
  $("opinion-title").textContent = "What it would do next";
  drawVerdict(null);
  drawRows();
}

/** The board's `answer` was made without the agent, which may take long. */
export async function drawOpinion(position, { opinion, replies, scene }) {
  drawReplies(replies);
  $("opinion-title").textContent = opinion
    ? `What it would do next in seat ${opinion.mover} (${scene.seats[opinion.mover].name})`
    : "The record ends here";
  drawVerdict(opinion);
  const isHidden = opinion && scene.viewer !== null && scene.viewer !== opinion.mover;
  if (!opinion) return drawRows();
  if (isHidden) return drawRows(make("li", {}, `Not shown from seat ${scene.viewer}: it would give away the mover's cards.`));
  const waiting = make("li", { "aria-busy": true }, "Waiting for the agent");
  drawRows(waiting);
  const answer = await askAgent({ ...position, reading: null });
  if (!answer || !waiting.isConnected) return;
  const { actions, problem } = answer.opinion;
  drawRows(...(problem ? [make("li", {}, problem)] : actions.map((action) => row(action, answer.opinion))));
  drawVerdict(answer.opinion);
}
