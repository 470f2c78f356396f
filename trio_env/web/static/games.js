// The list of a file's games, with its filters.
import { $, fillSelect, make, query, request } from "./dom.js";

let current = null; // {file, game, seat}
let choose = null;
let page = null; // the server's latest answer
let asked = 0;

const filters = () => ({ agent: $("games-agent").value, table: $("games-table").value, result: $("games-result").value });

function row({ game, title, agents, winners, outcome }) {
  const names = agents.map((name, seat) => make("span", { class: winners.includes(seat) ? "won" : "", title: name }, name));
  const button = make(
    "button",
    { type: "button", "aria-current": game === Number(current.game) },
    make("b", {}, game),
    make("span", { class: "names" }, ...names),
    make("small", {}, [title, outcome].filter(Boolean).join(". ")),
  );
  button.onclick = () => {
    $("games-dialog").close();
    choose(game);
  };
  return make("li", {}, button);
}

const ask = (file, search) => request(`files/${encodeURIComponent(file)}/games?${query(search)}`);

async function load(wish) {
  const number = ++asked;
  const chosen = Object.fromEntries(Object.entries(wish).filter(([, value]) => value !== ""));
  const seat = chosen.result ? null : current.seat; // whoever picks a result wants to know it
  const answer = await ask(current.file, { ...chosen, seat });
  if (number !== asked) return;
  page = answer;
  for (const name of ["agent", "table", "result"]) {
    fillSelect($(`games-${name}`), [["", "Any"], ...page.choices[name]], wish[name] ?? "");
  }
  $("games-note").hidden = seat === null;
  const end = page.first + page.games.length;
  $("games-count").value = page.matches ? `${page.first + 1} to ${end} of ${page.matches.toLocaleString("en")}` : "No game fits";
  $("games-earlier").disabled = !page.first;
  $("games-later").disabled = end >= page.matches;
  $("games").replaceChildren(...page.games.map(row));
  $("games").scrollTop = 0;
}

/** The filters stay as they were, unless the file is another one. */
export async function listGames({ file, game, seat }, onChoice) {
  const kept = current?.file === file ? filters() : {};
  [current, choose] = [{ file, game, seat }, onChoice];
  await load({ ...kept, near: game });
  $("games-dialog").showModal();
  $("games").querySelector("[aria-current=true]")?.focus();
}

/** The seat to keep in `game`: that of the agent by which the list is filtered, if it plays there. */
export async function seatIn(file, game, seat) {
  const { agent } = filters();
  if (seat === null || !agent || current?.file !== file) return seat;
  const { games } = await ask(file, { agent, near: game, seat });
  const agents = games.find((row) => row.game === Number(game))?.agents ?? [];
  return agents[seat] === agent || !agents.includes(agent) ? seat : agents.indexOf(agent);
}

$("games-agent").onchange = () => {
  if (!$("games-agent").value && ["won", "lost"].includes($("games-result").value)) $("games-result").value = "";
  return load(filters());
};
$("games-table").onchange = $("games-result").onchange = () => load(filters());
$("games-earlier").onclick = () => load({ ...filters(), first: Math.max(page.first - page.size, 0) });
$("games-later").onclick = () => load({ ...filters(), first: page.first + page.size });
