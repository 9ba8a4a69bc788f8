import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "max-lines": ["error", 220],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      // Mutable state belongs in a store or a component instance.
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Program, ExportNamedDeclaration) > VariableDeclaration[kind='let']",
          message: "Module-level `let` is not allowed. Put the value in the view's state.",
        },
      ],
      // User input must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  {
    // Only sendRequest adds the token.
    files: ["static/**"],
    ignores: ["static/js/api.js"],
    rules: { "no-restricted-globals": ["error", "fetch", "XMLHttpRequest", "EventSource"] },
  },
  { files: ["tests/js/**"], languageOptions: { globals: globals.node } },
];
