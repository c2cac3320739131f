import { edgeSource, isEdgeUrl } from "../data/edge-source.js";
import { siteRuntime } from "../data/site-runtime.js";
import { Refusal } from "../data/source.js";
import { workerSource } from "../data/worker-source.js";
import { change } from "../state/place.js";
import { keepToken, tokenFor } from "../state/tokens.js";
import { useOpening } from "../state/use-opening.js";
import { Failure } from "../ui/failure.js";
import { TextForm } from "../ui/text-form.js";
import { absoluteUrl } from "./address.js";
import { Explorer, Opening, OtherDataset } from "./explorer.js";
import { Page } from "./page.js";

export function WebDataset({ src, runsAtEdge }: { src: string; runsAtEdge: boolean }) {
  const url = absoluteUrl(src);
  const { session, error, retry } = useOpening(url, () => {
    const origin = { url, token: tokenFor(url) };
    const inThisTab = () => workerSource(origin, siteRuntime);
    return runsAtEdge && isEdgeUrl(url) ? edgeSource(origin, inThisTab) : inThisTab();
  });

  const problem = error ?? session?.watchError;
  if (problem instanceof Refusal) {
    return <TokenPage url={url} refusal={problem} offersEdge={!runsAtEdge && isEdgeUrl(url)} retry={retry} />;
  }
  if (session) return <Explorer session={session} />;
  if (!error) return <Opening />;
  return (
    <Page title="The dataset could not be opened">
      <Failure error={error} retry={retry}>
        <OtherDataset />
      </Failure>
    </Page>
  );
}

interface TokenProps {
  url: string;
  refusal: Refusal;
  offersEdge: boolean;
  retry(): void;
}

function TokenPage({ url, refusal, offersEdge, retry }: TokenProps) {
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
      <div class="actions">
        {wasTried && offersEdge && (
          <button type="button" class="button" onClick={() => change({ run: "edge" })}>
            Ask the Worker for totals only
          </button>
        )}
        <OtherDataset />
      </div>
    </Page>
  );
}
