/** For a press that moves the page about: the second click of a double click would land on whatever is then there. */
export function ignoreRepeatedClicks(): void {
  addEventListener("click", stopIfRepeated, { capture: true });
}

function stopIfRepeated(event: MouseEvent): void {
  if (event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    removeEventListener("click", stopIfRepeated, { capture: true });
  }
}
