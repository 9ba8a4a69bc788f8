// The gradient check: backpropagation against finite differences, for the network in the form.

import { postJson } from "../api.js";
import { bindAction, showErrorMessage } from "../components/actions.js";
import { createTableRow, getElement, renderChildren, renderOnChange, setText } from "../dom.js";
import { formatError, ValidationError } from "../errors.js";
import { formatCount } from "../format.js";
import { createLatestRequest } from "../latest-request.js";
import { buildSettings } from "./settings.js";
import { state, updateState, watchState } from "./state.js";

const [table, errorElement] = [getElement("slopes"), getElement("gradient-problem")];

const checkRequest = createLatestRequest({
  request(signal) {
    const { settings, errors } = buildSettings(state);
    if (errors.length) throw new ValidationError(errors);
    return postJson("/api/gradient-check", settings, { signal });
  },
  onSuccess: (gradientCheck) => updateState({ gradientCheck, gradientError: null }),
  onError: (gradientError) => updateState({ gradientError }),
});

export function renderGradientCheck() {
  const { gradientCheck: check, gradientError: error } = state;
  renderOnChange(errorElement, [error], () => showErrorMessage(errorElement, error ? formatError(error) : ""));
  setText(getElement("gradient-verdict"), check ? formatCheckResult(check) : "");
  table.hidden = !check;
  renderChildren(table.tBodies[0], [check], () => check?.slopes.map(createGradientRow));
}

const formatCheckResult = ({ agrees, relative_difference }) =>
  `They ${agrees ? "agree" : "do not agree"}: the relative difference is ${relative_difference.toExponential(1)}.`;

const createGradientRow = ({ layer, kind, index, backpropagation, finite_difference }) =>
  createTableRow(
    `Layer ${layer}, ${kind} ${formatCount(index + 1)}`,
    backpropagation.toFixed(8),
    finite_difference.toFixed(8),
  );

// A result is valid only for the settings that it was computed for.
watchState(
  () => [state.preset, state.overrides],
  () => {
    checkRequest.abortRequest();
    updateState({ gradientCheck: null, gradientError: null });
  },
);
bindAction(getElement("check-gradient"), errorElement, checkRequest.sendRequest);
