import { useRef } from "preact/hooks";
import { Dialog } from "../ui/dialog.js";
import { TextForm } from "../ui/text-form.js";
import { SaveProblem, useSaving } from "./use-saving.js";

interface Props {
  title: string;
  /** It may change while the dialog is open, by a colleague's save. */
  name: string;
  save(change: { set: { name: string }; expect: { name: string } }): Promise<void>;
  close(): void;
}

export function RenameDialog({ title, name, save, close }: Props) {
  const saving = useSaving();
  const seen = useRef(name);
  // The message of a conflict has shown the colleague's name.
  if (saving.error) seen.current = name;
  const submit = (typed: string) =>
    saving.run(() => save({ set: { name: typed }, expect: { name: seen.current } }).then(close));
  return (
    <Dialog kind="modal" title={title} onClose={close}>
      <TextForm label="Name" action="Rename" initial={name} takesFocus selects onSubmit={submit} />
      <SaveProblem of={saving} />
    </Dialog>
  );
}
