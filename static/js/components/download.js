// Saving files. A link cannot send the Authorization header, so with a token the file is fetched first.

import { fetchFile, storedToken } from "../api.js";
import { createElement, getElement } from "../dom.js";
import { runAction } from "./actions.js";

export function saveFile({ blob, name }) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[download][href^='/api/']");
  if (!link || !storedToken.readValue()) return;
  event.preventDefault();
  runAction(getElement("page-problem"), () => fetchFile(link.getAttribute("href")).then(saveFile), link);
});
