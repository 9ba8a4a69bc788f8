// A parser for server-sent events. EventSource cannot send an Authorization header, so streams are read with fetch.

/** Return `parseChunk(text)`, which returns the `{ type, data }` of each event that `text` completes. */
export function createEventParser() {
  let partialLine = "";
  let [type, dataLines] = ["message", []];

  return function parseChunk(text) {
    const lines = (partialLine + text).split(/\r?\n/);
    partialLine = lines.pop();
    const events = [];
    for (const line of lines) {
      const [, field, value] = line.match(/^([^:]*):? ?(.*)$/s);
      if (field === "event") type = value;
      else if (field === "data") dataLines.push(value);
      else if (!line) {
        if (dataLines.length) events.push({ type, data: dataLines.join("\n") });
        [type, dataLines] = ["message", []];
      }
    }
    return events;
  };
}
