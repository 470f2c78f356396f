// The keyboard's place at the table. Every move redraws the cards, and the focus must not jump.
import { $ } from "./dom.js";

let spot = null; // {key, action} of the last card that had the focus

export const playable = () => [...document.querySelectorAll("button.card, #decline:not([hidden])")];
const actionsOf = (button) => button.dataset.actions.split(" ");

/** The same move if it can be played, and otherwise its place, where Enter does nothing. */
function placeOf({ key, action }) {
  const same = playable().filter((button) => actionsOf(button).includes(action));
  if (same.length) return same.find((button) => button.dataset.key === key) ?? same[0];
  const row = [...document.querySelectorAll(`.card[data-key^="${key.split("-")[0]}-"]`)];
  return (row.find((card) => card.dataset.key === key) ?? row.at(-1))?.parentElement ?? $("status");
}

export function keepingFocus(redraw) {
  const focused = document.activeElement;
  const wasAtTable = focused.matches("#seats *, #middle *, #decline, #status");
  redraw();
  if (wasAtTable && spot) placeOf(spot).focus({ preventScroll: true });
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
// After a click the focus does not show, so Enter would play a card unawares.
$("table").addEventListener("click", (event) => event.detail && event.target.closest("[data-actions]")?.blur());
