import { useErrorBoundary } from "preact/hooks";
import { Exports } from "../people/exports.js";
import { ColourScheme } from "../state/colour-scheme.js";
import { datasetPart, goTo, linkProblem, route } from "../state/route.js";
import { isDark } from "../state/theme.js";
import { Failure } from "../ui/failure.js";
import { lazy } from "../ui/lazy.js";
import { UndoBar } from "../ui/undo-bar.js";
import { address, dropped, droppedName } from "./address.js";
import { DropTarget } from "./drop-target.js";
import { Opening } from "./explorer.js";
import { Page } from "./page.js";
import { WebDataset } from "./web-dataset.js";
import { Welcome } from "./welcome.js";

const DroppedDataset = lazy(() => import("./dropped-dataset.js"), "DroppedDataset", <Opening />);

export function App() {
  const [crash, recover] = useErrorBoundary();
  const problem = linkProblem.value ?? crash;

  function startOver(): void {
    goTo(datasetPart(route.value));
    recover();
  }

  if (problem) {
    return (
      <Page title="This link cannot be opened">
        <Failure error={problem}>
          <button type="button" class="button" onClick={startOver}>
            Start a new funnel
          </button>
        </Failure>
      </Page>
    );
  }
  return (
    <ColourScheme.Provider value={isDark.value ? "dark" : "light"}>
      <Screen />
      <DropTarget />
      <UndoBar />
      <Exports />
    </ColourScheme.Provider>
  );
}

function Screen() {
  const src = address.value;
  const { run } = route.value;
  const files = dropped.value;
  if (files?.src === src) return <DroppedDataset key={files.number} files={files.files} />;
  if (src === "" || droppedName(src) !== undefined) return <Welcome missingFile={droppedName(src)} />;
  return <WebDataset key={`${run} ${src}`} src={src} runsAtEdge={run === "edge"} />;
}
