import { edgeSource, isEdgeUrl } from "../data/edge-source.js";
import { siteRuntime } from "../data/site-runtime.js";
import { Refusal } from "../data/source.js";
import { workerSource } from "../data/worker-source.js";
import { forgetToken, tokenFor } from "../state/tokens.js";
import { useOpening } from "../state/use-opening.js";
import { Failure } from "../ui/failure.js";
import { absoluteUrl } from "./address.js";
import { Explorer, Opening, OtherDataset } from "./explorer.js";
import { Page } from "./page.js";
import { TokenPage } from "./token-page.js";

export function WebDataset({ src, runsAtEdge }: { src: string; runsAtEdge: boolean }) {
  const url = absoluteUrl(src);
  const { session, error, retry } = useOpening(url, () => {
    const origin = { url, token: tokenFor(url) };
    const inThisTab = () => workerSource(origin, siteRuntime);
    return runsAtEdge && isEdgeUrl(url) ? edgeSource(origin, inThisTab) : inThisTab();
  });

  function tryWithoutToken(): void {
    forgetToken(url);
    retry();
  }

  const problem = error ?? session?.watchError;
  if (problem instanceof Refusal) return <TokenPage url={url} refusal={problem} retry={retry} />;
  if (session) return <Explorer session={session} />;
  if (!error) return <Opening />;
  return (
    <Page title="The dataset could not be opened">
      <Failure error={error} retry={retry}>
        {tokenFor(url) !== undefined && (
          <button type="button" class="button" onClick={tryWithoutToken}>
            Forget the token
          </button>
        )}
        <OtherDataset />
      </Failure>
    </Page>
  );
}
