import { Moon, Sun } from "lucide";
import type { ComponentChildren } from "preact";
import { isDark, toggleTheme } from "../state/theme.js";
import { IconButton } from "../ui/icon.js";
import { OutageNote } from "../ui/outage-note.js";

/** What is shown before there is a funnel to explore. */
export function Page({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <>
      <Header />
      <main class="page">
        <h1>{title}</h1>
        {children}
      </main>
    </>
  );
}

export function Header({ children }: { children?: ComponentChildren }) {
  return (
    <>
      <header class="header">
        <span class="brand">
          <img src="icon.svg" alt="" width={26} height={26} /> <span>edgefunnel</span>
        </span>
        <div class="header-middle">{children}</div>
        <IconButton
          of={isDark.value ? Sun : Moon}
          label={isDark.value ? "Use the light theme" : "Use the dark theme"}
          onClick={toggleTheme}
        />
      </header>
      <OutageNote />
    </>
  );
}
