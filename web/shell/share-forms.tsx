import { Check, Copy, TriangleAlert } from "lucide";
import { useRef, useState } from "preact/hooks";
import type { Chart } from "../model/chart.js";
import { fragmentOf } from "../model/link.js";
import {
  type Offer,
  offerCommand,
  offerEmbed,
  offerLink,
  offerSpec,
  offerSql,
  queriesOf,
  type Shown,
  type Whereabouts,
} from "../model/sharing.js";
import { useDataset } from "../state/dataset.js";
import { route } from "../state/route.js";
import { tokenFor } from "../state/tokens.js";
import { Icon } from "../ui/icon.js";
import { Segmented } from "../ui/select.js";
import { absoluteUrl, address, droppedName } from "./address.js";

const FORMS = ["Link", "Spec", "Command", "SQL", "Embed"] as const;
type Form = (typeof FORMS)[number];

export function ShareForms({ chart }: { chart: Chart }) {
  const { info } = useDataset();
  const [form, setForm] = useState<Form>("Link");
  const [sideIndex, setSideIndex] = useState("0");
  // Whoever opens the link is not editing a board's chart.
  const place = whereabouts(fragmentOf({ ...route.value, ...chart, editing: undefined }));
  const queries = queriesOf(chart, info);
  const shown = (queries[Number(sideIndex)] ?? queries[0]) as Shown;
  const offer = {
    Link: () => offerLink(place),
    Spec: () => offerSpec(shown),
    Command: () => offerCommand(shown, place),
    SQL: () => offerSql(chart, shown, info),
    Embed: () => offerEmbed(chart, place),
  }[form]();
  const sides = queries.map(({ side }, index) => [String(index), `Side ${side?.letter}`] as const);
  const hasOneSide = form !== "Link" && form !== "Embed";

  return (
    <>
      <div class="actions">
        <Segmented label="Copy as" options={FORMS.map((own) => [own, own] as const)} value={form} onChange={setForm} />
        {hasOneSide && sides.length > 1 && (
          <Segmented label="Side" options={sides} value={sideIndex} onChange={setSideIndex} />
        )}
      </div>
      <Snippet key={`${form} ${sideIndex}`} label={form} {...offer} />
    </>
  );
}

export function whereabouts(fragment: string): Whereabouts {
  const dataset = droppedName(address.value) === undefined ? absoluteUrl(address.value) : undefined;
  const hasToken = dataset !== undefined && tokenFor(dataset) !== undefined;
  return { link: new URL(fragment, location.href).href, dataset, hasToken };
}

export function Snippet({ label, text, hint, caution }: Offer & { label: string }) {
  const box = useRef<HTMLTextAreaElement>(null);
  const [state, setState] = useState<"Copy" | "Copied" | "Press Ctrl-C">("Copy");
  if (text === undefined) return <p class="empty">{hint}</p>;

  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setState("Copied");
    } catch {
      // A page on plain HTTP gets no clipboard.
      box.current?.select();
      setState("Press Ctrl-C");
    }
  };

  return (
    <>
      <textarea ref={box} class="code" aria-label={label} rows={9} readOnly value={text} />
      {caution && (
        <div class="notice caution">
          <Icon of={TriangleAlert} />
          <p>{caution}</p>
        </div>
      )}
      <div class="card-head">
        <p class="hint">{hint}</p>
        <button type="button" class="button primary" aria-live="polite" onClick={copy}>
          <Icon of={state === "Copied" ? Check : Copy} /> {state}
        </button>
      </div>
    </>
  );
}
