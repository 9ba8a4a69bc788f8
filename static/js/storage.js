// JSON values in sessionStorage (per tab) or localStorage (across visits). Keys are part of the stored format.

/** Storage may be disabled or full. `readValue` then returns undefined, and `writeValue` does nothing. */
export function createStorageItem(key, storageName = "sessionStorage") {
  function readValue() {
    try {
      return JSON.parse(globalThis[storageName].getItem(key)) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** A `value` of undefined removes the item. */
  function writeValue(value, replacer) {
    try {
      globalThis[storageName].removeItem(key); // If setItem exceeds the quota, no stale value remains.
      if (value !== undefined) globalThis[storageName].setItem(key, JSON.stringify(value, replacer));
    } catch {
      // The value is not persisted.
    }
  }

  return { readValue, writeValue };
}
