import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { chartIn, chartTitle } from "../model/chart.js";
import { DatasetContext, type OpenDataset } from "../state/dataset.js";
import { firstFunnel } from "../state/first-funnel.js";
import { change, route } from "../state/route.js";
import { useTask } from "../state/use-task.js";
import { Failure } from "../ui/failure.js";
import { Skeleton } from "../ui/loaded.js";
import type { Choice } from "../ui/picker.js";
import { Results } from "../views/results.js";
import { BoardPage, BoardsMenu, EditingBar, ExploreLink, SaveButton } from "./boards-buttons.js";
import { DatasetMenu } from "./dataset-menu.js";
import { Header, Page } from "./page.js";
import { ShareButton } from "./share-button.js";
import { SidePanel } from "./side-panel.js";

interface Props {
  dataset: OpenDataset;
  /** Added to the dataset's menu. */
  menuChoices?: Choice[];
  /** Shown under the header. */
  children?: ComponentChildren;
}

/** An open dataset: the link's board, or else its chart with the builder. */
export function Explorer(props: Props) {
  const { dataset, menuChoices = [], children } = props;
  const { board } = route.value;
  if (board === undefined) return <OneChart {...props} />;
  return (
    <DatasetContext.Provider value={dataset}>
      <Header>
        <DatasetMenu choices={menuChoices} />
        <ExploreLink />
        <BoardsMenu />
        <ShareButton board={board} />
      </Header>
      {children}
      <BoardPage id={board} />
    </DatasetContext.Provider>
  );
}

function OneChart({ dataset, menuChoices = [], children }: Props) {
  const { editing } = route.value;
  const needsGuess = !chartIn(route.value);
  // The guess is not repeated for a new commit, since the steps would change while someone reads them.
  const guess = useTask(
    `${needsGuess} ${dataset.info.rows > 0}`,
    async (signal) => (needsGuess ? firstFunnel(dataset, signal) : undefined),
    { recovers: true },
  );
  const chart = chartIn({ funnel: guess.value, ...route.value });
  const title = chart && chartTitle(chart);

  useEffect(() => {
    document.title = title ? `${title} · edgefunnel` : "edgefunnel";
  }, [title]);

  if (guess.error) {
    return (
      <Page title="The dataset's events could not be read">
        <Failure error={guess.error} retry={guess.retry}>
          <OtherDataset />
        </Failure>
      </Page>
    );
  }
  if (!chart) return <Opening />;
  return (
    <DatasetContext.Provider value={dataset}>
      <Header>
        <DatasetMenu choices={menuChoices} />
        <BoardsMenu />
        <SaveButton chart={chart} />
        <ShareButton chart={chart} />
      </Header>
      {children}
      {editing && <EditingBar editing={editing} chart={chart} />}
      <div class="explorer">
        <SidePanel chart={chart} />
        <Results chart={chart} />
      </div>
    </DatasetContext.Provider>
  );
}

/** The outline of the explorer, while the dataset is loading. */
export function Opening() {
  return (
    <>
      <Header />
      <div class="explorer">
        <div class="side-panel" />
        <main class="results">
          <Skeleton />
        </main>
      </div>
    </>
  );
}

/** For a dataset that did not open. The link's chart is kept for the one that does. */
export function OtherDataset() {
  return (
    <button type="button" class="button" onClick={() => change({ src: "" })}>
      Open another dataset
    </button>
  );
}
