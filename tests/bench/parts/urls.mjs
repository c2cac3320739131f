import { withDataset } from "../support/answers.mjs";
import { referenceAnswers } from "../support/reference.mjs";
import { heading, paragraph, size } from "../support/report.mjs";
import { site } from "../support/shapes.mjs";
import { playMatches, sqlMatches } from "../support/versus.mjs";

export async function run(bench) {
  const answers = await referenceAnswers(bench.workspace, site);
  await withDataset(await bench.workspace.dataset(site), async (dataset) => {
    const matches = await sqlMatches(bench, site, dataset, answers);
    const { bytes, segments } = await dataset.info();
    heading("Steps that are URLs");
    paragraph(`A year of microsecond times: ${size(bytes)} in ${segments.length} segments. Under 1x is a loss.`);
    await playMatches(bench, site, matches, answers);
  });
}
