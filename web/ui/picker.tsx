import { Check, Search } from "lucide";
import { type ComponentChildren, Fragment } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon.js";
import { Name } from "./name.js";
import { useFocus } from "./use-focus.js";

export interface Choice {
  name: string;
  detail?: string;
  /** What choosing it would undo. Only a menu shows it. */
  warning?: string;
  /** A picker puts this heading over the first of several choices in a row that have it. */
  group?: string;
  isChosen?: boolean;
  choose(): void;
  /** Called when it has been highlighted for a moment, or is pressed. The signal aborts when the highlight moves. */
  prefetch?(signal: AbortSignal): void;
}

interface Props {
  label: string;
  search: string;
  onSearch(text: string): void;
  choices: Choice[];
  /** The choices are those of an earlier search. */
  isBusy?: boolean;
  /** Shown under the list. */
  children?: ComponentChildren;
}

/** Longer than a pointer takes to pass over a choice. */
const REST_MS = 80;

/**
 * A list with a search box. The focus stays in the box, and the arrow keys move through the list. Nothing is highlighted
 * at first, so a second Enter after the one that opened it chooses nothing.
 */
export function Picker({ label, search, onSearch, choices, isBusy = false, children }: Props) {
  const id = useId();
  const input = useFocus<HTMLInputElement>();
  const [pointedAt, setPointedAt] = useState<number>();
  const active = Math.min(pointedAt ?? -1, choices.length - 1);
  const prefetchNow = usePrefetch(choices[active]);
  const isEnterWaiting = useRef(false);

  useLayoutEffect(() => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }), [id, active]);
  useLayoutEffect(() => {
    if (isBusy || !isEnterWaiting.current) return;
    isEnterWaiting.current = false;
    choices[active]?.choose();
  });

  function onKeyDown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") setPointedAt((active + 1) % choices.length || 0);
    else if (event.key === "ArrowUp") setPointedAt(active > 0 ? active - 1 : Math.max(choices.length - 1, 0));
    else if (event.key !== "Enter") return;
    // Enter was pressed before the search finished, so it applies to the first result.
    else if (isBusy) isEnterWaiting.current = pointedAt !== undefined;
    else choices[active]?.choose();
    event.preventDefault();
  }

  return (
    <div class="picker">
      <label class="search">
        <Icon of={Search} />
        <input
          ref={input}
          role="combobox"
          aria-label={label}
          aria-expanded={choices.length > 0}
          aria-controls={id}
          aria-activedescendant={active >= 0 ? `${id}-${active}` : undefined}
          placeholder={label}
          autocomplete="off"
          spellcheck={false}
          value={search}
          onInput={(event) => {
            setPointedAt(0);
            onSearch(event.currentTarget.value);
          }}
          onKeyDown={onKeyDown}
        />
      </label>
      <div id={id} role="listbox" tabIndex={-1} aria-label={label} aria-busy={isBusy} hidden={choices.length === 0}>
        {choices.map(({ name, detail, group, isChosen = false, choose }, index) => (
          <Fragment key={index}>
            {group !== choices[index - 1]?.group && (
              <p class="option-group" aria-hidden="true">
                {group}
              </p>
            )}
            <button
              type="button"
              role="option"
              id={`${id}-${index}`}
              tabIndex={-1}
              class={index === active ? "option active" : "option"}
              aria-selected={isChosen}
              onPointerMove={() => setPointedAt(index)}
              onPointerDown={() => index === active && prefetchNow()}
              onMouseDown={(event) => event.preventDefault()}
              onClick={choose}
            >
              <Icon of={Check} />
              <Name>{name}</Name>
              <span class="detail">{detail}</span>
            </button>
          </Fragment>
        ))}
      </div>
      {choices.length === 0 && <p class="hint">{isBusy ? "Looking…" : "Nothing matches."}</p>}
      {children}
    </div>
  );
}

/** Returns a function that does not wait for the rest. */
function usePrefetch(choice: Choice | undefined): () => void {
  const start = useRef(() => {});
  useLayoutEffect(() => {
    const left = new AbortController();
    const timer = setTimeout(() => start.current(), REST_MS);
    start.current = () => {
      start.current = () => {};
      choice?.prefetch?.(left.signal);
    };
    return () => {
      clearTimeout(timer);
      left.abort();
    };
  }, [choice?.name]);
  return () => start.current();
}

export function matches(name: string, search: string): boolean {
  return name.toLowerCase().includes(search.trim().toLowerCase());
}
