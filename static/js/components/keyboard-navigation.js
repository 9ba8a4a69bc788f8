// Arrow key navigation within a group that is a single tab stop.

/** Call `listener(indexOffset)` for an arrow key. Up and down move by `getColumnCount()`. */
export function onArrowKey(element, listener, getColumnCount = () => 1) {
  element.addEventListener("keydown", (event) => {
    const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -getColumnCount(), ArrowDown: getColumnCount() }[event.key];
    if (!offset || event.altKey) return;
    event.preventDefault();
    listener(offset);
  });
}

/** Move the focus and the tab stop among the buttons of `group`. */
export function enableRovingTabindex(group, getColumnCount) {
  const getButtons = () => [...group.querySelectorAll("button")];
  const moveFocus = (offset) => getButtons()[getButtons().indexOf(document.activeElement) + offset]?.focus();
  onArrowKey(group, moveFocus, getColumnCount);
  group.addEventListener("focusin", ({ target }) => {
    for (const button of getButtons()) button.tabIndex = button === target ? 0 : -1;
  });
}
