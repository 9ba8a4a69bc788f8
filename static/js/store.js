// The state container of a view: one state object, watchers that derive requests from it, and one render function.

export const areShallowEqual = (first, second) =>
  first.length === second.length && first.every((value, index) => Object.is(value, second[index]));

/** `state` is sealed, so a misspelled key throws. Replace its values rather than mutating them. */
export function createStore(state) {
  Object.seal(state);
  const watchers = [];
  let render = null;
  let isDirty = false;
  let isFlushing = false;

  /** Apply `changes`, run the watchers, and render, synchronously. Nested calls join the outermost one. */
  function updateState(changes = {}) {
    Object.assign(state, changes);
    isDirty = true;
    if (isFlushing || !render) return;
    isFlushing = true;
    try {
      while (isDirty) {
        isDirty = false;
        watchers.forEach(runWatcher);
        if (!isDirty) render();
      }
    } finally {
      isFlushing = false;
    }
  }

  /** Call `onChange(previousDependencies)` whenever an element of the array `getDependencies()` changes. */
  function watchState(getDependencies, onChange) {
    watchers.push({ getDependencies, onChange, dependencies: getDependencies() });
  }

  function startRendering(renderView) {
    render = renderView;
    updateState();
  }

  return { state, updateState, watchState, startRendering };
}

function runWatcher(watcher) {
  const previous = watcher.dependencies;
  watcher.dependencies = watcher.getDependencies();
  if (!areShallowEqual(previous, watcher.dependencies)) watcher.onChange(previous);
}
