import { render } from "preact";
import { App } from "./shell/app.js";
import { keepFocusIn } from "./ui/keep-focus.js";

const root = document.body.appendChild(document.createElement("div"));
keepFocusIn(root);
render(<App />, root);
