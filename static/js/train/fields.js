// The form field of a setting, generated from its schema in the OpenAPI document.

import { createElement } from "../dom.js";
import { formatLabel } from "../format.js";
import { createConvolutionEditor } from "./convolutions.js";
import { getSchemaType } from "./settings.js";

export function createSettingField(name, schema) {
  return createElement(
    "div.field",
    {},
    createElement("label", { for: name !== "convolutions" && `setting-${name}` }, formatLabel(name)),
    createInput(name, schema),
    createElement("p.problem", { id: `setting-${name}-error`, role: "alert", "data-field": name }),
    createElement("p", { id: `about-${name}` }, schema.description),
  );
}

function createInput(name, schema) {
  const attributes = { name, id: `setting-${name}`, "aria-describedby": `setting-${name}-error about-${name}` };
  if (name === "convolutions") return createConvolutionEditor({ ...attributes, "aria-label": formatLabel(name) });
  if (schema.enum || name === "dataset") {
    return createElement(
      "select",
      attributes,
      schema.enum?.map((value) => new Option(formatLabel(value), value)),
    );
  }
  const inputmode = { integer: "numeric", number: "decimal" }[getSchemaType(schema)];
  return createElement("input", { ...attributes, inputmode, autocomplete: "off", spellcheck: "false" });
}
