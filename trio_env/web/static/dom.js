// Small helpers. Strings only ever enter the page as text nodes or attribute values.

export const $ = (id) => document.getElementById(id);

/** An element. Attributes that start with "--" are CSS variables. */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child != null));
  return element;
}

/** `options` holds [value, label] pairs. An open list is left alone if nothing has changed. */
export function fillSelect(select, options, value) {
  const listed = JSON.stringify(options);
  if (select.dataset.listed !== listed) {
    select.replaceChildren(...options.map(([key, label]) => new Option(label, key)));
    select.dataset.listed = listed;
  }
  select.value = value;
  return select;
}

export function showProblem(message) {
  $("problem").textContent = message ?? "";
  $("problem").hidden = !message;
}

/** GET, or POST a file or JSON. A refusal throws an error with the server's words and `status`. */
export async function request(path, body, signal) {
  const post = body instanceof Blob
    ? { method: "POST", body }
    : { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { signal, ...(body === undefined ? {} : post) }).catch(() => {
    throw new Error("The server does not answer. Is the trio command still running?");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const query = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null));

/** The address holds the game or the position, so a reload comes back to it. */
export const address = (fields) => `#${query(fields)}`;

/** Only what is certain reads as 0% or 100%. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.99) return ">99%";
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

export const setup = await request("setup");
