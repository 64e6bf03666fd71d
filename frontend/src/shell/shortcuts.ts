/** `/` goes to the screen's search box, and any other key follows the link that names it in `aria-keyshortcuts`. */
export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) return;
    const box = document.querySelector<HTMLElement>("main input[type=search]");
    if (event.key === "/" && box) {
      event.preventDefault();
      box.focus();
      return;
    }
    document.querySelector<HTMLElement>(`a[href][aria-keyshortcuts="${CSS.escape(event.key)}"]`)?.click();
  });
}
