// The list of a file's games, with its filters.
import { $, fillSelect, make, query, request } from "./dom.js";

let current = null; // {file, game}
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

async function load(wish) {
  const number = ++asked;
  const chosen = Object.fromEntries(Object.entries(wish).filter(([, value]) => value !== ""));
  const answer = await request(`files/${encodeURIComponent(current.file)}/games?${query(chosen)}`);
  if (number !== asked) return;
  page = answer;
  for (const name of ["agent", "table", "result"]) {
    fillSelect($(`games-${name}`), [["", "Any"], ...page.choices[name]], wish[name] ?? "");
  }
  const end = page.first + page.games.length;
  $("games-count").value = page.matches ? `${page.first + 1} to ${end} of ${page.matches.toLocaleString("en")}` : "No game fits";
  $("games-earlier").disabled = !page.first;
  $("games-later").disabled = end >= page.matches;
  $("games").replaceChildren(...page.games.map(row));
  $("games").scrollTop = 0;
}

/** The filters stay as they were, unless the file is another one. */
export async function listGames({ file, game }, onChoice) {
  const kept = current?.file === file ? filters() : {};
  [current, choose] = [{ file, game }, onChoice];
  await load({ ...kept, near: game });
  $("games-dialog").showModal();
  $("games").querySelector("[aria-current=true]")?.focus();
}

$("games-agent").onchange = () => {
  if (!$("games-agent").value && ["won", "lost"].includes($("games-result").value)) $("games-result").value = "";
  return load(filters());
};
$("games-table").onchange = $("games-result").onchange = () => load(filters());
$("games-earlier").onclick = () => load({ ...filters(), first: Math.max(page.first - page.size, 0) });
$("games-later").onclick = () => load({ ...filters(), first: page.first + page.size });
