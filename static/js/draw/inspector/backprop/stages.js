// The six stages of a training step. Each has an equation, highlighted layers, and a calculation for one unit.

import { createSignedTile } from "../../../components/tile.js";

const LOSS_EQUATIONS = {
  quadratic: ["C = ½ Σ (y − aᴸ)²", "δᴸ = (aᴸ − y) ⊙ σ′(zᴸ)"],
  sigmoid_cross_entropy: ["C = −Σ [y ln aᴸ + (1 − y) ln(1 − aᴸ)]", "δᴸ = aᴸ − y"],
  softmax_cross_entropy: ["C = −Σ y ln aᴸ", "δᴸ = aᴸ − y"],
};

/** Three significant digits, in exponential notation for tiny values. */
export function formatValue(value) {
  const isTiny = value && Math.abs(value) < 1e-4;
  return (isTiny ? value.toExponential(2) : String(Number(value.toPrecision(3)))).replaceAll("-", "−");
}

const formatTerm = (value) => (value < 0 ? `(${formatValue(value)})` : formatValue(value));

/** Return `layers` for the diagram, with those that fail `isHighlighted` zeroed. The input layer is never zeroed. */
function highlightLayers(layers, step, { isHighlighted = () => true, hasEdges = true, hasDeltaNorm = false } = {}) {
  const createZeroedValues = ({ activations, maps }) => ({
    activations: activations.map(() => 0),
    maps: maps.map((map) => map.map((row) => row.map(() => 0))),
  });
  return layers.map((layer) => {
    if (!layer.number) return layer;
    const annotation =
      hasDeltaNorm && isHighlighted(layer) ? `‖δ‖ ${formatValue(step.layers[layer.number - 1].delta_size)}` : "";
    return {
      ...layer,
      ...(!isHighlighted(layer) && createZeroedValues(layer)),
      connections: hasEdges ? layer.connections : [],
      annotation,
    };
  });
}

const isOutput = ({ kind }) => kind === "output";

/** Return the selected unit's values. A feature map has only δ, summed over its positions. */
function getUnitValues({ unit, layers, label }) {
  const { z, a, delta, activation } = layers[unit.layer - 1];
  const index = unit.unit;
  const name = { sigmoid: "σ", relu: "ReLU" }[activation] ?? (/^\w+$/.test(activation) ? activation : "f");
  const isOutputUnit = unit.layer === layers.length;
  return {
    ...unit,
    z: z[index],
    a: a[index],
    delta: delta[index],
    y: Number(index === label),
    name,
    isOutputUnit,
    isMap: !z.length,
  };
}

function formatDeltaCalculation(step) {
  const { z, a, y, delta, slope, dc_da, name, isOutputUnit, isMap } = getUnitValues(step);
  if (isMap) return [`Σ δ = ${formatValue(delta)}, over all places of the map`];
  if (isOutputUnit && dc_da === null) return [`δ = a − y = ${formatValue(a)} − ${y} = ${formatValue(delta)}`];
  return [
    isOutputUnit
      ? `a − y = ${formatValue(a)} − ${y} = ${formatValue(dc_da)}`
      : `Σ w δ = ${formatValue(dc_da)}, from the layer after it`,
    `${name}′(z) = ${name}′(${formatValue(z)}) = ${formatValue(slope)}`,
    `δ = ${formatTerm(dc_da)} × ${formatTerm(slope)} = ${formatValue(delta)}`,
  ];
}

/** `defaultLayer` is shown until a unit is selected; −1 is the output layer. `isOutputOnly` allows no other layer. */
export const STAGES = {
  forward: {
    defaultLayer: 1,
    getEquation: () => "zˡ = wˡ aˡ⁻¹ + bˡ   aˡ = σ(zˡ)",
    getDescription: () =>
      "Each unit weighs the layer before it, adds its bias, and squashes the sum. Ng writes Θ for w and b, and g for σ.",
    getLayers: (step) => highlightLayers(step.forward, step),
    createFigure: ({ unit }) => [createSignedTile(unit.weights_image, "Its weights"), "w"],
    getCalculation(step) {
      const { z, a, bias, name, isMap } = getUnitValues(step);
      if (isMap) return ["A map is one unit, used at every place.", `b = ${formatValue(bias)}`];
      return [
        `z = Σ w a + b = ${formatValue(z - bias)} + ${formatTerm(bias)} = ${formatValue(z)}`,
        `a = ${name}(z) = ${formatValue(a)}`,
      ];
    },
  },
  cost: {
    defaultLayer: -1,
    isOutputOnly: true,
    getEquation: ({ loss }) => LOSS_EQUATIONS[loss][0],
    getDescription: ({ label }) =>
      `y is what was wanted: 1 at output ${label}, and 0 at the others. The cost, Ng’s J, says how far off they are.`,
    getLayers: (step) => highlightLayers(step.forward, step, { isHighlighted: isOutput, hasEdges: false }),
    getCalculation(step) {
      const { a, y } = getUnitValues(step);
      return [`a = ${formatValue(a)}, and y = ${y}`, `C = ${formatValue(step.now.cost)}, over all outputs`];
    },
  },
  error: {
    defaultLayer: -1,
    isOutputOnly: true,
    getEquation: ({ loss }) => `${LOSS_EQUATIONS[loss][1]}   (BP1)`,
    getDescription: ({ loss }) =>
      `δ is how much the cost rises with a unit’s z. ${
        loss === "quadratic"
          ? "An output near 0 or 1 has a tiny σ′, so it hardly learns, however wrong it is."
          : "With this cost the slope cancels, so the more wrong an output is, the faster it learns."
      }`,
    getLayers: (step) =>
      highlightLayers(step.backward, step, { isHighlighted: isOutput, hasEdges: false, hasDeltaNorm: true }),
    getCalculation: formatDeltaCalculation,
  },
  back: {
    defaultLayer: 1,
    getEquation: () => "δˡ = ((wˡ⁺¹)ᵀ δˡ⁺¹) ⊙ σ′(zˡ)   (BP2)",
    getDescription: () =>
      "The error flows back along the same weights. Each unit passes on only as much as its slope lets through.",
    getLayers: (step) => highlightLayers(step.backward, step, { hasDeltaNorm: true }),
    getCalculation: formatDeltaCalculation,
  },
  gradient: {
    defaultLayer: 1,
    getEquation: () => "∂C/∂bˡ = δˡ   (BP3)   ∂C/∂wˡ = δˡ (aˡ⁻¹)ᵀ   (BP4)",
    getDescription: () =>
      "A weight’s slope is what came in times the error that came back. In the first layer, that is your drawing times δ.",
    getLayers: (step) => highlightLayers(step.gradient, step, { hasDeltaNorm: true }),
    createFigure: ({ unit }) => [createSignedTile(unit.gradient_image, "The gradient of its weights"), "∂C/∂w"],
    getCalculation(step) {
      const { delta, inputs, gradient, steepest, isMap } = getUnitValues(step);
      const product = isMap ? "Σ δ × a" : `δ × a = ${formatTerm(delta)} × ${formatTerm(inputs[steepest])}`;
      return [
        `∂C/∂b = ${formatValue(delta)}`,
        `∂C/∂w = ${product} = ${formatValue(gradient[steepest])}, for its steepest weight`,
      ];
    },
  },
  update: {
    defaultLayer: 1,
    getEquation: () => "w → w − η ∂C/∂w   b → b − η ∂C/∂b",
    getDescription: () =>
      "Every weight moves against its slope. The steps are taken on a copy, so the model stays as it is.",
    getLayers: (step) => highlightLayers(step.forward, step),
    createFigure: ({ unit }) => [createSignedTile(unit.weights_image, "Its weights"), "w"],
    getCalculation(step) {
      const { bias, delta, weights, gradient, steepest } = getUnitValues(step);
      const rate = step.learning_rate;
      const formatUpdate = (value, slope) =>
        `${formatValue(value)} − ${rate} × ${formatTerm(slope)} = ${formatValue(value - rate * slope)}`;
      return [
        `b → ${formatUpdate(bias, delta)}`,
        `w → ${formatUpdate(weights[steepest], gradient[steepest])}, for its steepest weight`,
      ];
    },
  },
};
