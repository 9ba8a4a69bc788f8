// Pages: those of the opened files, or a single one for a drawing.
//
// The user's changes are in the pad's content, so that undo and reload treat them like strokes: `content.changes` has
// `{ rotation, region, edits }` by page key. The server's results are separate, in `pageResults`.

const NO_EDITS = [];

const generateId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const createFileContent = (blobs) => ({
  files: blobs.map((blob) => ({ id: generateId(), name: blob.name, blob })),
});

/**
 * Each page has `input`, the API's request fields, and `prediction` once there is one for that input, even by another
 * model. `lastPrediction` may be for an earlier rotation or region. `picture` is the server's rendering of the page.
 */
export function listPages({ content: { files, changes = {}, ...drawing }, pageResults, modelId, prediction }) {
  if (!files) {
    const edits = changes.drawing?.edits ?? NO_EDITS;
    return [{ key: "drawing", name: "drawing", input: drawing, edits, prediction, lastPrediction: prediction }];
  }
  return files.flatMap((file) =>
    (pageResults.get(file) ?? [{}]).map((result, index, { length: pageCount }) => {
      const key = `${file.id}/${index}`;
      const { rotation, region, edits = NO_EDITS } = changes[key] ?? {};
      const [inputKey, requestKey] = [JSON.stringify([rotation, region]), JSON.stringify([rotation, region, modelId])];
      return {
        ...{ key, file, edits, inputKey, requestKey, picture: result.picture, lastPrediction: result.prediction },
        name: pageCount > 1 ? `${file.name}, page ${index + 1}` : file.name,
        input: { image: file.blob, page: index, rotation, region },
        isPending: result.requestKey !== requestKey,
        prediction: result.inputKey === inputKey ? result.prediction : null,
        error: result.requestKey === requestKey ? result.error : null,
      };
    }),
  );
}

/** Store the `response` or `error` for `page`. A response also gives the file's page count. */
export function recordPageResult(pageResults, page, { response, error = null }) {
  const { file, input, inputKey, requestKey } = page;
  const { picture, ...prediction } = response ?? {};
  const results = pageResults.get(file) ?? [];
  results[input.page] = {
    inputKey,
    requestKey,
    error,
    prediction: error ? null : prediction,
    picture: page.picture ?? picture,
  };
  while (results.length < (prediction.pages ?? 1)) results.push({});
  pageResults.set(file, results);
}

/** Return a copy of `content` with `changes` merged into those of the page `pageKey`. */
export function applyPageChanges(content, pageKey, changes) {
  return { ...content, changes: { ...content.changes, [pageKey]: { ...content.changes?.[pageKey], ...changes } } };
}

/** Return the key of a page whose changes differ between two contents. */
export function findChangedPageKey({ changes: first = {} }, { changes: second = {} }) {
  return Object.keys({ ...first, ...second }).find((key) => first[key] !== second[key]);
}
