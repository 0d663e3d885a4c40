// Small arithmetic, and numbers as people read them.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** At most `digits` significant digits, but every digit of a moderate whole part. */
export function show(value, digits = 4) {
  const size = Math.abs(value);
  let text;
  if (Number.isNaN(value)) text = "?";
  else if (size === Infinity) text = value > 0 ? "∞" : "-∞";
  else if (size !== 0 && (size < 1e-3 || size >= 1e7)) {
    text = Number(value.toPrecision(digits)).toExponential().replace("+", "");
  } else if (size >= 10 ** digits) text = value.toFixed(0);
  else text = String(Number(value.toPrecision(digits)));
  return text.replace(/^-/, "−");
}

/** A bound to two digits, rounded up so that it still holds. */
export function showBound(bound) {
  const unit = 10 ** (Math.floor(Math.log10(bound)) - 1);
  return show(unit > 0 && unit < Infinity ? Math.ceil(bound / unit) * unit : bound, 2);
}

/** A formatter that gives all values up to `largest` the same few decimals. */
export function aligned(largest) {
  if (largest >= 1e5 || (largest > 0 && largest < 0.05)) return (value) => show(value, 2);
  const decimals = largest >= 100 ? 0 : largest >= 10 ? 1 : 2;
  return (value) =>
    Math.abs(value) < 1e5
      ? value
          .toFixed(decimals)
          .replace(/^-(?=[0.]*$)/, "")
          .replace("-", "−")
      : show(value, 2);
}

/** The least and the greatest finite value in some lists; [0, 0] if there is none. */
export function extent(lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (!Number.isFinite(value)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return low <= high ? [low, high] : [0, 0];
}
