import type { Refusal } from "../data/source.js";
import { keepToken, tokenFor } from "../state/tokens.js";
import { TextForm } from "../ui/text-form.js";
import { OtherDataset } from "./explorer.js";
import { Page } from "./page.js";

interface Props {
  url: string;
  refusal: Refusal;
  retry(): void;
}

export function TokenPage({ url, refusal, retry }: Props) {
  const wasTried = tokenFor(url) !== undefined;
  function submit(token: string): void {
    keepToken(url, token);
    retry();
  }
  return (
    <Page title={wasTried ? "That token was refused" : "This dataset needs a token"}>
      <p class="lead">
        The token is sent only to <strong>{url.split("?")[0]}</strong>. It is forgotten when this tab closes, and is
        never part of a link.
      </p>
      <div class="card">
        <TextForm label="Access token" action="Open" type="password" takesFocus onSubmit={submit} />
        <p class="hint">{refusal.message}</p>
      </div>
      <OtherDataset />
    </Page>
  );
}
