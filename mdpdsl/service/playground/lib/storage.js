// The browser's storage may be full or switched off. The playground then works on without it.

export function recall(key, store = "localStorage") {
  try {
    return JSON.parse(window[store].getItem(`mdpdsl.${key}`));
  } catch {
    return null;
  }
}

/** Returns whether the value was stored. */
export function remember(key, value, store = "localStorage") {
  try {
    window[store].setItem(`mdpdsl.${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
