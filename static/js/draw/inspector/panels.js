// Each panel exports `renderPanel(prediction)`, and optionally `enterPanel(params)`, which takes the URL's parameters.

export * as backprop from "./backprop/panel.js";
export * as compare from "./compare.js";
export * as evidence from "./evidence.js";
export * as network from "./network.js";
export * as steps from "./steps.js";
export * as teach from "./teach.js";
