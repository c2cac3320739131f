import { computed, effect, signal } from "@preact/signals";
import { forThisBrowser } from "./storage.js";

const KEY = "edgefunnel:theme";

const darkMode = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(darkMode.matches);
darkMode.addEventListener("change", () => {
  systemIsDark.value = darkMode.matches;
});

const chosen = signal(forThisBrowser.get(KEY));

export const isDark = computed(() => (chosen.value ? chosen.value === "dark" : systemIsDark.value));

export function toggleTheme(): void {
  chosen.value = isDark.value ? "light" : "dark";
  forThisBrowser.set(KEY, chosen.value);
}

effect(() => {
  document.documentElement.style.colorScheme = isDark.value ? "dark" : "light";
});
