// What the server sends for a whole stretch of a game's moves at once.
import { query, request } from "./dom.js";

/** A function that draws a moment, from a page that is fetched only if the last does not cover it. */
export function pagedByMove(route, partsOfTopic, clear, draw) {
  let page = null; // {topic, first, size, ...}
  let wanted = null;
  let loading = false;
  const topicOf = (moment) => JSON.stringify(partsOfTopic(moment).map(String));
  const covers = (moment) =>
    page?.topic === topicOf(moment) && moment.move >= page.first && moment.move < page.first + page.size;

  return async (moment) => {
    wanted = moment;
    if (!covers(moment)) clear();
    if (loading) return;
    loading = true;
    try {
      while (!covers(wanted)) {
        const asked = wanted;
        const { file, ...rest } = asked;
        page = { topic: topicOf(asked), ...await request(`files/${encodeURIComponent(file)}/${route}?${query(rest)}`) };
      }
    } finally {
      loading = false;
    }
    draw(page, wanted);
  };
}
