import type { Scalar } from "edgefunnel";
import { useState } from "preact/hooks";
import { formatCount } from "../model/format.js";

/** Such as "properties." or "event_params.", which most of a vendor's names start with. */
const CONTAINER = /^[^.]+\.(?=.)/;

interface Props {
  values: Record<string, Scalar>;
  /** The names to show while the rest are folded. */
  first: string[];
}

export function Properties({ values, first }: Props) {
  const [isOpen, setOpen] = useState(false);
  const names = Object.keys(values);
  if (names.length === 0) return null;
  const folded = names.length - first.length;
  return (
    <>
      <p class="properties">
        {!isOpen &&
          first.map((name) => (
            <bdi key={name} class="clipped" title={`${name}: ${values[name]}`}>
              {name.replace(CONTAINER, "")} <b>{String(values[name])}</b>
            </bdi>
          ))}
        {folded > 0 && (
          <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Fold the properties" : `${formatCount(folded)} ${first.length > 0 ? "more" : "properties"}`}
          </button>
        )}
      </p>
      {isOpen && (
        <dl class="all-properties">
          {names.map((name) => (
            <div key={name}>
              <dt>
                <bdi>{name}</bdi>
              </dt>
              <dd>
                <bdi>{String(values[name])}</bdi>
              </dd>
            </div>
          ))}
        </dl>
      )}
    </>
  );
}
