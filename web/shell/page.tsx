import type { ComponentChildren } from "preact";
import { Header } from "./header.js";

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
