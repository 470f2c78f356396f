// Keys and clicks at the table. None may play a card that the person has not chosen.
import { $ } from "./dom.js";

export const DOUBLE_PRESS = 500; // milliseconds
const NEAR = 8; // pixels
let spot = null; // {key, action} of the last card that had the focus
let lastClick = null; // with a pointer, on anything but a card

export const playable = () => [...document.querySelectorAll("button.card, #decline:not([hidden])")];
const actionsOf = (button) => button.dataset.actions.split(" ");

/** Where a card lay. Enter does nothing there, and the arrows go on from it. */
function placeOf(key) {
  const row = [...document.querySelectorAll(`.card[data-key^="${key.split("-")[0]}-"]`)];
  return (row.find((card) => card.dataset.key === key) ?? row.at(-1))?.parentElement ?? $("status");
}

function sameMove({ key, action }) {
  const same = playable().filter((button) => actionsOf(button).includes(action));
  return same.find((button) => button.dataset.key === key) ?? same[0];
}

/** Every move redraws the cards. The focus stays with its move while that can be played, and no longer. */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  const wasAtTable = focused.matches("#seats *, #middle *, #decline, #status");
  const wasOnMove = focused.matches("[data-actions]");
  redraw();
  if (wasAtTable && spot) ((wasOnMove && sameMove(spot)) || placeOf(spot.key)).focus({ preventScroll: true });
}

/** Take the focus off a card, before something that Enter may be meant for instead. */
export function releaseCard() {
  if (document.activeElement.matches("[data-actions]")) placeOf(spot.key).focus({ preventScroll: true });
}

export function moveFocus(steps) {
  const cards = playable();
  const from = document.activeElement;
  const order = steps > 0 ? cards : cards.toReversed();
  const side = steps > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = $("table").contains(from) && order.find((card) => from.compareDocumentPosition(card) & side);
  (next || order[0])?.focus();
}

$("table").addEventListener("focusin", ({ target }) => {
  if (!target.dataset.actions) return;
  const actions = actionsOf(target);
  spot = { key: target.dataset.key, action: actions.includes(spot?.action) ? spot.action : actions[0] };
});

// A pointer's focus does not show, so Enter would play a card unawares.
$("table").addEventListener("mousedown", (event) => {
  if (!event.target.closest("[data-actions]")) return;
  event.preventDefault();
  document.activeElement.blur();
});

// A held key counts once.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);

// The second half of a double click lands on whatever the first has brought up. A touch screen may not count taps.
addEventListener("click", (event) => {
  if (!event.detail) return;
  const isRepeat = lastClick && event.timeStamp - lastClick.timeStamp < DOUBLE_PRESS
    && Math.hypot(event.x - lastClick.x, event.y - lastClick.y) < NEAR;
  if ((event.detail > 1 || isRepeat) && event.target.closest("[data-actions], #rematch, #review")) {
    return event.stopPropagation();
  }
  lastClick = event.target.closest("[data-actions]") ? null : event;
}, true);
