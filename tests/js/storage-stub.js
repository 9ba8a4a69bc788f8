/** Replace localStorage and sessionStorage with empty in-memory ones. */
export function installStorageStubs() {
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = new Map();
    const value = {
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, text) => items.set(key, text),
      removeItem: (key) => items.delete(key),
    };
    Object.defineProperty(globalThis, name, { value, configurable: true });
  }
}
