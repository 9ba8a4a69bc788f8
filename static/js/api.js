// The HTTP client. Every request goes through `sendRequest`, which adds the token and converts failures to errors.

import { ApiError, ConnectionError } from "./errors.js";
import { formatQuery } from "./route.js";
import { createStorageItem } from "./storage.js";

const RECONNECT_INTERVAL_MS = 1000;

/** Not a cookie, which the browser would also send to servers on other ports of this host. */
export const storedToken = createStorageItem("token", "localStorage");
/** Dispatches "disconnect" and "reconnect". */
export const connectionEvents = new EventTarget();
const connection = { isOffline: false, tokenRotation: null };

export const getModelPath = (id) => `/api/models/${encodeURIComponent(id)}`;
export const getDatasetPath = (id) => `/api/datasets/${encodeURIComponent(id)}`;
export const getJobPath = (id) => `/api/jobs/${encodeURIComponent(id)}`;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Return the Response, or throw ApiError, ConnectionError or the abort reason of `signal`.
 * `body` is FormData or a JSON value. `token` overrides the stored token. `transport` has the signature of `fetch`.
 */
export async function sendRequest(method, path, options = {}) {
  const currentToken = storedToken.readValue();
  const { query = {}, body, signal, token = currentToken, transport = fetch } = options;
  const isJson = body && !(body instanceof FormData);
  const headers = {
    ...options.headers,
    ...(token && { Authorization: `Bearer ${encodeURIComponent(token)}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  const init = { method, headers, signal, body: isJson ? await encodeJson(body) : body };
  const response = await detectDisconnect(transport(path + formatQuery(query), init), signal);
  if (method === "GET") {
    await connection.tokenRotation?.catch(() => {});
    if (storedToken.readValue() !== currentToken) {
      response.body?.cancel().catch(() => {});
      return sendRequest(method, path, options);
    }
  }
  if (response.ok) return response;
  const text = await detectDisconnect(response.text(), signal);
  throw new ApiError(response.status, text.startsWith("{") ? JSON.parse(text) : {});
}

async function requestJson(method, path, options = {}) {
  const response = await sendRequest(method, path, options);
  const text = await detectDisconnect(response.text(), options.signal);
  return text ? JSON.parse(text) : null;
}

export const getJson = (path, options) => requestJson("GET", path, options);
export const postJson = (path, body, options) => requestJson("POST", path, { ...options, body });
export const patchJson = (path, body) => requestJson("PATCH", path, { body });
export const deleteResource = (path) => requestJson("DELETE", path);
export const uploadFiles = (path, files, fields, options) => postJson(path, createFormData(files, fields), options);

/** Return the `blob` and `name` of a download. */
export async function fetchFile(path) {
  const response = await sendRequest("GET", path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  return { blob: await detectDisconnect(response.blob()), name };
}

/** Store the token that `tokenPromise` gives. The old one expires meanwhile, so concurrent GETs wait and retry. */
export async function rotateToken(tokenPromise) {
  connection.tokenRotation = tokenPromise.then(storedToken.writeValue);
  await connection.tokenRotation.finally(() => (connection.tokenRotation = null));
}

/** Return the new data set. `onProgress(stage, fraction)` is called while it is sent and parsed. */
export async function uploadDataset(files, onProgress) {
  const parseLastLine = (text) => JSON.parse(text.split("\n").at(-2) ?? "{}");
  const transport = createProgressTransport(
    (fraction) => onProgress("Sending", fraction),
    (text) => onProgress("Reading", parseLastLine(text).progress ?? 1),
  );
  const options = { body: createFormData(files), headers: { Accept: "application/x-ndjson" }, transport };
  const response = await sendRequest("POST", "/api/datasets", options);
  const { dataset, error } = parseLastLine(await response.text());
  if (!dataset) throw new ApiError(error.status, error);
  return dataset;
}

/** `fetch` cannot report upload progress. */
function createProgressTransport(onUploadProgress, onPartialResponse) {
  return (url, { method, headers, body }) =>
    new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open(method, url);
      for (const header of Object.entries(headers)) request.setRequestHeader(...header);
      request.upload.onprogress = ({ loaded, total }) => onUploadProgress(loaded / total);
      request.onprogress = () => request.status === 200 && onPartialResponse(request.responseText);
      request.onloadend = () =>
        request.status ? resolve(new Response(request.responseText, { status: request.status })) : reject();
      request.send(body);
    });
}

function createFormData(files, fields = {}) {
  const form = new FormData();
  for (const [name, values] of Object.entries({ ...fields, file: files })) {
    for (const value of [values ?? []].flat()) form.append(name, value);
  }
  return form;
}

async function encodeJson(body) {
  return JSON.stringify(body.image instanceof Blob ? { ...body, image: await readDataUrl(body.image) } : body);
}

function readDataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** Treat a rejection of `promise` as a lost connection, unless `signal` was aborted. */
function detectDisconnect(promise, signal) {
  return promise.catch(() => {
    signal?.throwIfAborted();
    if (!connection.isOffline) waitForServer();
    throw new ConnectionError();
  });
}

async function waitForServer() {
  connection.isOffline = true;
  connectionEvents.dispatchEvent(new Event("disconnect"));
  do await sleep(RECONNECT_INTERVAL_MS);
  while (!(await getJson("/health").catch(() => null)));
  connection.isOffline = false;
  connectionEvents.dispatchEvent(new Event("reconnect"));
}
