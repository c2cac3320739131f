import { Info } from "lucide";
import { edgeRoute, isEdgeUrl } from "../data/edge-client.js";
import { hostSource } from "../data/host-source.js";
import { siteRuntime } from "../data/site-runtime.js";
import { AccessDenied, type Source } from "../data/source.js";
import { workerSource } from "../data/worker-source.js";
import { useOpening } from "../state/dataset.js";
import { keepToken, tokenFor } from "../state/tokens.js";
import { Failure } from "../ui/failure.js";
import { Icon } from "../ui/icon.js";
import { absoluteUrl } from "./address.js";
import { Explorer, Opening, OtherDataset } from "./explorer.js";
import { Page } from "./page.js";
import { TokenPage } from "./token-page.js";

const ONLY_TOTALS =
  "This is a totals token. It can show a funnel in an embedded chart, but the dashboard needs a read token or a signed one.";

export function WebDataset({ src, runsAtEdge }: { src: string; runsAtEdge: boolean }) {
  const url = absoluteUrl(src);
  const token = tokenFor(url);
  const { dataset, isStale, error, retry } = useOpening(url, async (signal): Promise<Source> => {
    const config = { url, token };
    const openLocal = () => workerSource(config, siteRuntime);
    const source = await hostSource(config, { openLocal, prefersEdge: runsAtEdge, signal });
    if (source.totals) throw new AccessDenied(ONLY_TOTALS, { isValidToken: true });
    return source;
  });

  function openWith(next: string | undefined): void {
    keepToken(url, next);
    // The write token for boards goes with the one that opened the dataset.
    if (isEdgeUrl(url)) keepToken(edgeRoute(url, "boards"), undefined);
    retry();
  }
  const forget = token === undefined ? undefined : () => openWith(undefined);

  const problem = error ?? (isStale ? undefined : dataset?.outage?.error);
  if (problem instanceof AccessDenied) {
    return <TokenPage url={url} denial={problem} onToken={openWith} forget={forget} />;
  }
  if (error) {
    return (
      <Page title="The dataset could not be opened">
        <Failure error={error} retry={retry}>
          {forget && (
            <button type="button" class="button" onClick={forget}>
              Forget the token
            </button>
          )}
          <OtherDataset />
        </Failure>
      </Page>
    );
  }
  if (!dataset || isStale) return <Opening />;
  return (
    <Explorer dataset={dataset} menuChoices={forget && [{ name: "Forget the token", choose: forget }]}>
      {!dataset.source.can.seeAllRows && (
        <section class="notice banner" aria-label="About the token">
          <Icon of={Info} />
          <p class="message">
            Only the events that your token allows are counted. Lists of users, timelines, saved cohorts and shared
            boards need a read token.
          </p>
        </section>
      )}
    </Explorer>
  );
}
