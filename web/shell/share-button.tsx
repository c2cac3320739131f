import { Check, Copy, Share2 } from "lucide";
import { useRef, useState } from "preact/hooks";
import { drillInto } from "../model/drill.js";
import { listed } from "../model/format.js";
import type { Funnel } from "../model/funnel.js";
import { funnelSql, rulesWithoutSql } from "../model/funnel-sql.js";
import { fragmentOf } from "../model/link.js";
import { cliCommand, embedCode, specJson } from "../model/snippets.js";
import { useDataset } from "../state/dataset.js";
import { route } from "../state/route.js";
import { Dialog } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { Segmented } from "../ui/select.js";
import { absoluteUrl, address, droppedName } from "./address.js";

const HINTS = {
  Link: "Opens this view for anyone who can read the dataset. It holds no token.",
  Spec: "For dataset.funnel(spec) in JavaScript, or a file for the command's --spec.",
  Command: "Prints the same numbers in a terminal.",
  SQL: "Gives the count of each step, with no breakdown.",
  Embed: 'Shows this chart in any page that loads "edgefunnel/element".',
};
type Form = keyof typeof HINTS;

const FORMS = Object.keys(HINTS).map((form) => [form as Form, form] as const);

export function ShareButton({ funnel }: { funnel: Funnel }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button primary" aria-label="Share" onClick={() => setOpen(true)}>
        <Icon of={Share2} /> <span class="wide-only">Share</span>
      </button>
      {isOpen && (
        <Dialog kind="modal" title="Share this funnel" onClose={() => setOpen(false)}>
          <Snippets funnel={funnel} />
        </Dialog>
      )}
    </>
  );
}

function Snippets({ funnel }: { funnel: Funnel }) {
  const { info } = useDataset();
  const [form, setForm] = useState<Form>("Link");
  const drilled = drillInto(funnel, route.value.drill ?? []);
  const dataset = droppedName(address.value) ? "DATASET" : absoluteUrl(address.value);
  const text = {
    Link: new URL(fragmentOf({ ...route.value, funnel }), location.href).href,
    Spec: specJson(drilled),
    Command: cliCommand(drilled, dataset),
    SQL: funnelSql(drilled, info),
    Embed: embedCode(drilled, dataset),
  }[form];
  return (
    <>
      <Segmented label="Copy as" options={FORMS} value={form} onChange={setForm} />
      {text === undefined ? (
        <p class="empty">SQL has no form for {listed(rulesWithoutSql(drilled), "disjunction")}.</p>
      ) : (
        <Snippet key={form} label={form} text={text} hint={HINTS[form]} />
      )}
    </>
  );
}

function Snippet({ label, text, hint }: { label: string; text: string; hint: string }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [state, setState] = useState<"Copy" | "Copied" | "Press Ctrl-C">("Copy");

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setState("Copied");
    } catch {
      // A page on plain HTTP gets no clipboard.
      box.current?.select();
      setState("Press Ctrl-C");
    }
  }

  return (
    <>
      <textarea ref={box} class="code" aria-label={label} rows={9} readOnly value={text} />
      <div class="card-head">
        <p class="hint">{hint}</p>
        <button type="button" class="button primary" aria-live="polite" onClick={copy}>
          <Icon of={state === "Copied" ? Check : Copy} /> {state}
        </button>
      </div>
    </>
  );
}
