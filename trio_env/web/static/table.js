// Draws a scene from the server. It knows no rules: a card can be clicked if a choice names it.
import { $, make, setup } from "./dom.js";

let drawn = new Map(); // what lay at each place, so that only changed cards turn over

function cardFace(card, scene, tag = "div") {
  const corners = card.look === "remembered" ? [] : scene.connections[card.number] ?? [];
  return make(
    tag,
    { class: `card ${card.look}`, "--colour": setup.colours[card.number] ?? "none" },
    card.number,
    ...corners.map((number) => make("i", { "--colour": setup.colours[number] }, number)),
  );
}

function slot(card, key, label, { scene, choices, sound, remember, looks }) {
  if (card.look === "remembered" && !remember) card = { look: "down" };
  const offered = choices.filter((choice) => choice.cards.includes(key));
  const element = cardFace(card, scene, offered.length ? "button" : "div");
  const spoken = card.number ?? (card.look === "gone" ? "empty" : "face down");
  if (offered.length) {
    element.dataset.actions = offered.map((choice) => choice.action).join(" ");
    element.title = offered[0].label;
    element.ariaLabel = `${offered[0].label} (${spoken})`;
    label ??= offered.map((choice) => choice.end).filter(Boolean).join("/");
  } else {
    element.role = "img";
    element.ariaLabel = spoken;
  }
  if (sound.some((choice) => choice.cards.includes(key))) {
    element.classList.add("sound");
    element.ariaLabel += ", a sound move";
    label ??= "sound";
  }
  element.dataset.key = key;
  looks.set(key, card.look);
  element.classList.toggle("turned", drawn.has(key) && drawn.get(key) !== card.look && card.look !== "gone");
  return make("div", { class: "slot", tabindex: -1 }, element, make("small", {}, label));
}

function trioStack(number, scene) {
  const connected = scene.connections[number] ?? [];
  const title = `The trio of ${number}s${connected.length ? `, connected to ${connected.join(" and ")}` : ""}`;
  const links = connected.length ? make("small", { title }, connected.map((n) => `↔${n}`).join("\n")) : null;
  return [make("b", { "--colour": setup.colours[number], title }, number), links];
}

function seatPanel(seat, place, context) {
  const cards = seat.cards.map((card, index) => slot(card, `${seat.seat}-${index}`, null, context));
  return make(
    "section",
    {
      class: `seat${place ? " other" : ""}${seat.active ? " active" : ""}${seat.winner ? " winner" : ""}`,
      "data-place": place,
      "data-team": seat.team ?? "",
      "aria-label": seat.name,
      "--across": Math.max(cards.length, 1),
    },
    make(
      "h3",
      {},
      make("span", { class: "badge" }, seat.seat),
      make("span", { class: "name" }, seat.name),
      seat.team && make("span", { class: "team" }, seat.team),
      make("span", { class: "trios" }, ...seat.trios.flatMap((number) => trioStack(number, context.scene))),
    ),
    make("div", { class: "hand" }, make("div", { class: "cards" }, ...cards)),
  );
}

function drawMiddle(context) {
  const { middle, face_up: faceUp } = context.scene;
  // On a table without a middle, the turn's cards lie there.
  const cards = middle.length
    ? middle.map((card, place) => slot(card, `middle-${place}`, place, context))
    : [0, 1, 2].map((order) => slot(faceUp[order] ?? { look: "gone" }, `turn-${order}`, null, context));
  $("middle").classList.toggle("turn", !middle.length);
  $("middle").style.setProperty("--count", cards.length);
  $("middle").style.setProperty("--half", Math.ceil(cards.length / 2));
  $("middle").replaceChildren(make("div", { class: "cards" }, ...cards));
}

function logLine(turn) {
  const shown = turn.cards.map((card, order) =>
    make("span", { class: "shown" }, cardFace(card, { connections: {} }), turn.sources[order]));
  const note = turn.note ? make("span", { class: "quiet" }, turn.note) : null;
  return make("li", {}, make("span", { class: "who" }, turn.who), ...shown, note);
}

/** Screen readers announce a live region whenever it is written to. */
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function drawTable(scene, { choices = [], sound = [], remember = true } = {}) {
  const context = { scene, choices, sound, remember, looks: new Map() };
  const count = scene.seats.length;
  const clockwise = scene.seats.map((_, place) => scene.seats[((scene.viewer ?? 0) + place) % count]);
  $("table").dataset.players = count;
  $("marks").hidden = !Object.keys(scene.connections).length;
  $("table").classList.toggle("crowded", count > 3);
  $("table").classList.toggle("packed", count > 4);
  $("seats").replaceChildren(...clockwise.map((seat, place) => seatPanel(seat, place, context)));
  drawMiddle(context);
  drawn = context.looks;
  say("caption", scene.caption);
  say("status", scene.status);
  $("status").classList.toggle("urgent", choices.length > 0 || !scene.seats.some((seat) => seat.active));
  const log = scene.log.map(logLine).reverse();
  $("log").replaceChildren(...(log.length ? log : [make("li", { class: "quiet" }, "No card has been revealed yet.")]));
}

/** The same table, with nothing that one viewer may know and another may not. */
export function faceDown(scene) {
  const turned = (cards) => cards.map((card) => (card.look === "gone" ? card : { look: "down" }));
  const seats = scene.seats.map((seat) => ({ ...seat, cards: turned(seat.cards) }));
  return { ...scene, seats, middle: turned(scene.middle), face_up: [], log: [], caption: "", status: "Loading" };
}

export function drawHeading(mode, title, rules) {
  document.body.dataset.mode = mode;
  $("title").textContent = title;
  $("rules").replaceChildren(...rules.map((line) => make("li", {}, line)));
}
