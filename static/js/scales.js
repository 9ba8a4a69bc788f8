// Axis scales. Each has round `ticks` and `normalizeValue(value)`, which maps the axis to the range 0 to 1.

export function createLinearScale(min, max, { maxTickCount = 6, roundUpMax = true } = {}) {
  if (max <= min) max = min + 1;
  const minStep = (max - min) / (maxTickCount - 1);
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= minStep * 0.999);
  const firstIndex = Math.floor(min / step + 1e-9);
  const lastIndex = roundUpMax ? Math.ceil(max / step - 1e-9) : Math.floor(max / step + 1e-9);
  const ticks = Array.from({ length: lastIndex - firstIndex + 1 }, (_, index) => (firstIndex + index) * step);
  const [start, end] = [ticks[0], Math.max(max, ticks.at(-1))];
  return { ticks, normalizeValue: (value) => (value - start) / (end - start) };
}

/** Map each index to the center of one of `bandCount` equal bands. */
export const createBandScale = (bandCount) => ({
  ticks: [...Array(bandCount).keys()],
  normalizeValue: (index) => (index + 0.5) / bandCount,
});

export function createLogScale(min, max) {
  const computeLog = (value) => Math.log10(Math.max(value, 1e-9));
  const [start, end] = [computeLog(min / 1.3), computeLog(max * 1.3)];
  const factors = end - start > 2.5 ? [1] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(start); power <= end; power++)
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  const normalizeValue = (value) => (computeLog(value) - start) / (end - start);
  return { ticks: ticks.filter((tick) => normalizeValue(tick) >= 0 && normalizeValue(tick) <= 1), normalizeValue };
}
