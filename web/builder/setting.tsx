// The buttons of a builder's sentence. Each shows a setting, and opens its editor.

import type { ComponentChildren } from "preact";
import { Menu } from "../ui/menu.js";
import { Popover } from "../ui/popover.js";

/** Stands in a panel while its editor is fetched. */
export const OPENING = (
  <p class="hint opening" aria-busy="true">
    Opening…
  </p>
);

export function Setting(props: { title: string; text: string; children(close: () => void): ComponentChildren }) {
  return (
    <Popover class="setting" trigger={props.text} label={`${props.title}: ${props.text}`} title={props.title}>
      {props.children}
    </Popover>
  );
}

interface ChoiceProps<Key extends string> {
  title: string;
  options: Record<Key, readonly [name: string, detail: string]>;
  value: Key;
  /** What choosing an option would undo. */
  warningOf?(value: Key): string | undefined;
  onChange(value: Key): void;
}

export function ChoiceSetting<Key extends string>({ title, options, value, warningOf, onChange }: ChoiceProps<Key>) {
  const choiceOf = (key: Key) => {
    const [name, detail] = options[key];
    return { name, detail, warning: warningOf?.(key), isChosen: key === value, choose: () => onChange(key) };
  };
  return (
    <Setting title={title} text={options[value][0]}>
      {(close) => <Menu choices={(Object.keys(options) as Key[]).map(choiceOf)} close={close} />}
    </Setting>
  );
}
