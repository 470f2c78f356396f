// Whether the table is in sight. Nothing moves behind a dialog, or in a tab that is not shown.
import { $ } from "./dom.js";

const listeners = [];
let choosingFile = false;
const announce = () => listeners.forEach((listener) => listener());

export const inSight = () => !document.hidden && !choosingFile && !document.querySelector("dialog[open]");
export const onSightChange = (listener) => listeners.push(listener);

new MutationObserver(announce).observe(document.body, { subtree: true, attributeFilter: ["open"] });
document.addEventListener("visibilitychange", announce);
for (const type of ["click", "change", "cancel"]) {
  $("record-file").addEventListener(type, () => {
    choosingFile = type === "click";
    announce();
  });
}
