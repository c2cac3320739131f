import { createContext } from "preact";

/** For what must be drawn again when the colours change, such as a canvas. The page and the element each provide it. */
export const ColourScheme = createContext<"light" | "dark">("light");
