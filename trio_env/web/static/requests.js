// The analysis board's requests. None waits for one of another kind, or for an earlier viewer's.
import { query, request, setup } from "./dom.js";

let controller = new AbortController();

/** No answer that is on its way will be delivered. */
export function dropRequests() {
  controller.abort();
  controller = new AbortController();
}

/**
 * A function that asks `route` about a position. It gives null if a later call has overtaken it.
 * One request runs at a time, so scrubbing builds no queue, and the last answer is used again.
 */
export function latestOf(route) {
  let last = null; // {path, signal, answer}
  let calls = 0;
  return async ({ file, ...fields }) => {
    const [call, { signal }] = [++calls, controller];
    const isWanted = () => call === calls && !signal.aborted;
    const path = `files/${encodeURIComponent(file)}${route}?${query(fields)}`;
    if (last?.path !== path || last.signal !== signal) {
      await last?.answer.catch(() => {});
      if (!isWanted()) return null;
      last = { path, signal, answer: request(path, undefined, signal) };
    }
    try {
      const answer = await last.answer;
      return isWanted() ? answer : null;
    } catch (error) {
      if (!isWanted()) return null;
      last = null;
      throw error;
    }
  };
}

/** The first move of the page of moves that holds `move`. */
export const pageStart = (move) => move - (move % setup.moves_per_page);
