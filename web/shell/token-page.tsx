import { useState } from "preact/hooks";
import type { AccessDenied } from "../data/source.js";
import { cleanToken } from "../model/token.js";
import { TextForm } from "../ui/text-form.js";
import { OtherDataset } from "./explorer.js";
import { Page } from "./page.js";

interface Props {
  url: string;
  denial: AccessDenied;
  onToken(token: string): void;
  /** Present if a token was tried. */
  forget: (() => void) | undefined;
}

export function TokenPage({ url, denial, onToken, forget }: Props) {
  const [mistake, setMistake] = useState<string>();
  const refusal = denial.isValidToken ? "That token cannot open this dataset" : "That token was refused";
  const problem = mistake ?? (forget && denial.message);

  function submit(pasted: string): void {
    try {
      onToken(cleanToken(pasted));
    } catch (error) {
      setMistake((error as Error).message);
    }
  }

  return (
    <Page title={forget ? refusal : "This dataset needs a token"}>
      <p class="lead">
        The token is sent only to <strong>{url.split("?")[0]}</strong>. It is forgotten when this tab closes, and is
        never part of a link.
      </p>
      <div class="card">
        <TextForm label="Access token" action="Open" type="password" takesFocus onSubmit={submit} />
        <p class={problem ? "hint refusal" : "hint"} role="alert">
          {problem ?? denial.message}
        </p>
      </div>
      <div class="actions">
        {forget && (
          <button type="button" class="button" onClick={forget}>
            Forget the token
          </button>
        )}
        <OtherDataset />
      </div>
    </Page>
  );
}
