// Whether the page behind an element is light or dark. Many dark pages do not say so with `color-scheme`.

export interface PageColours {
  scheme: "light" | "dark";
  /** Nothing is painted behind the element, so the page's `color-scheme` is right as it is. */
  isDeclared: boolean;
  /** Present if it is one solid colour, which a table's fixed cells then take. */
  background?: string;
}

const darkMode = matchMedia("(prefers-color-scheme: dark)");
let pixel: OffscreenCanvasRenderingContext2D | undefined;

/** Calls back at once, and whenever the page's theme changes. Returns a function that stops it. */
export function watchPageColours(element: Element, onChange: (colours: PageColours) => void): () => void {
  const chain = withAncestors(element);
  let last = "";
  function check(): void {
    const colours = coloursBehind(chain);
    if (JSON.stringify(colours) === last) return;
    last = JSON.stringify(colours);
    onChange(colours);
  }

  // A theme is switched by an attribute, the system's setting or a style sheet, and may fade in.
  const stopped = new AbortController();
  const { signal } = stopped;
  const observer = new MutationObserver(check);
  for (const link of chain) {
    observer.observe(link, { attributes: true });
    link.addEventListener("transitionend", ({ target }) => target === link && check(), { signal });
  }
  observer.observe(document.head, { childList: true });
  document.addEventListener("load", ({ target }) => target instanceof HTMLLinkElement && check(), {
    capture: true,
    signal,
  });
  document.addEventListener("DOMContentLoaded", check, { signal });
  darkMode.addEventListener("change", check, { signal });
  check();
  return () => {
    observer.disconnect();
    stopped.abort();
  };
}

/** As they are drawn, so through slots and shadow roots. */
function withAncestors(element: Element): Element[] {
  const parent = element.assignedSlot ?? element.parentElement ?? (element.parentNode as ShadowRoot | null)?.host;
  return [element, ...(parent ? withAncestors(parent) : [])];
}

function coloursBehind(chain: Element[]): PageColours {
  const styles = chain.map((link) => getComputedStyle(link));
  // The element's own colour and scheme are what this decides.
  const [, around] = styles as [CSSStyleDeclaration, CSSStyleDeclaration];
  for (const { backgroundColor, backgroundImage } of styles) {
    // An image's colours cannot be read, but the page's text was chosen to stand out on it.
    if (backgroundImage !== "none")
      return { scheme: measure(around.color).isDark ? "light" : "dark", isDeclared: false };
    const { isDark, opacity } = measure(backgroundColor);
    const background = opacity === 1 ? backgroundColor : undefined;
    if (opacity >= 0.5) return { scheme: isDark ? "dark" : "light", isDeclared: false, background };
  }
  // A page in a frame is transparent, and may have light text for the dark page behind it.
  if (!measure(around.color).isDark) return { scheme: "dark", isDeclared: false };
  return { scheme: "light", isDeclared: true };
}

/** A computed colour may be in any colour space, and a canvas converts them all. */
function measure(colour: string): { isDark: boolean; opacity: number } {
  pixel ??= new OffscreenCanvas(1, 1).getContext("2d", {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0, alpha = 0] = pixel.getImageData(0, 0, 1, 1).data;
  return { isDark: 0.299 * red + 0.587 * green + 0.114 * blue < 128, opacity: alpha / 255 };
}
