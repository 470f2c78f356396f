// The form for a new game. An agent keeps its role, partner or opponent, on every table.
import { $, fillSelect, make, setup } from "./dom.js";

let table = null;
let partner = null;
let opponents = [];

const partnersIndex = () => (table.sides < table.players ? table.sides - 1 : -1);
const fits = (agent) => !table.unfit.includes(agent);
const chosenAgents = () => [...$("new-agents").querySelectorAll("select")].map((select) => select.value);

function noteRoles(agents) {
  partner = agents[partnersIndex()] ?? partner;
  Object.assign(opponents, agents.filter((_, index) => index !== partnersIndex()));
}

function chooseTable(name) {
  table = setup.tables.find((each) => each.name === name);
}

function listSeats() {
  const options = setup.offered.filter(fits).map((name) => [name, name]);
  const waiting = [...opponents];
  $("new-agents").replaceChildren(...Array.from({ length: table.players - 1 }, (_, index) => {
    const isPartner = index === partnersIndex();
    const agent = (isPartner ? partner : waiting.shift()) ?? opponents[0];
    return make("label", {}, `Seat ${index + 1}${isPartner ? ", your partner" : ""}`, fillSelect(make("select"), options, fits(agent) ? agent : table.agent));
  }));
}

export function fillForm(game) {
  fillSelect($("new-table"), setup.tables.map(({ name, title }) => [name, title]), game.table);
  chooseTable(game.table);
  opponents = [];
  noteRoles(game.agents);
  listSeats();
}

export const chosenGame = () => ({ table: table.name, agents: chosenAgents() });

$("new-table").onchange = () => {
  noteRoles(chosenAgents());
  chooseTable($("new-table").value);
  listSeats();
};
