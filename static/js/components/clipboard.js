// Copying text. navigator.clipboard is unavailable over plain HTTP, which a class uses.

/** Must be called from a click handler. `label` shows the outcome briefly. */
export function copyText(text, label) {
  const handleCopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  getSelection().selectAllChildren(label); // Safari copies nothing without a selection.
  document.addEventListener("copy", handleCopy);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", handleCopy);
  getSelection().removeAllRanges();
  label.textContent = isCopied ? "Copied" : "Not copied";
  setTimeout(() => (label.textContent = "Copy"), 1500);
}
