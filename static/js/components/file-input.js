// Receiving files from a file chooser, a drop or a paste.

/** `button` opens the file chooser of `input`. The same file may be chosen twice. */
export function onFilesChosen(button, input, listener) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files.length) listener([...input.files]);
    input.value = "";
  });
}

/** Call `listener(files)` for files that are dropped or pasted while `viewElement` is visible. */
export function onFilesDropped(viewElement, listener) {
  function handleTransfer(event, { files }) {
    viewElement.classList.remove("dropping");
    if (viewElement.hidden || !files.length) return;
    event.preventDefault();
    listener([...files]);
  }

  document.addEventListener("paste", (event) => handleTransfer(event, event.clipboardData));
  document.addEventListener("drop", (event) => handleTransfer(event, event.dataTransfer));
  document.addEventListener("dragleave", () => viewElement.classList.remove("dropping"));
  document.addEventListener("dragover", (event) => {
    if (viewElement.hidden || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    viewElement.classList.add("dropping");
  });
}
