// The page selector, and the progress and errors of reading several pages.

import { showErrorMessage } from "../../components/actions.js";
import { getElement, renderOnChange, setOptions, setText } from "../../dom.js";
import { formatCount } from "../../format.js";
import { updateState } from "../state.js";

const select = getElement("sheet-choice");

export function renderPageSelect(pages, currentPage) {
  const options = pages.map(({ key, name }) => ({ id: key, name }));
  // Replacing the options would close an open dropdown.
  renderOnChange(select, [JSON.stringify(options)], () => setOptions(select, options));
  Object.assign(select, { hidden: pages.length < 2, value: currentPage.key });
  const doneCount = pages.filter(({ isPending }) => !isPending).length;
  getElement("sheet-progress").hidden = pages.length < 2 || doneCount === pages.length;
  getElement("sheets-read").value = doneCount / pages.length;
  setText(getElement("sheets-stage"), `${formatCount(doneCount)} of ${formatCount(pages.length)} pages read`);
  const formatPageError = ({ name, error }) => (pages.length > 1 ? `${name} is left out. ` : "") + error.message;
  const failedPages = pages.filter(({ error }) => error);
  showErrorMessage(getElement("sheet-problem"), failedPages.map(formatPageError).join("\n"));
}

select.addEventListener("change", () => updateState({ pageKey: select.value }));
