import { type Funnel, toSpec } from "../model/funnel.js";
import { guessFunnel } from "../model/guess.js";
import { removeStep } from "../model/step-order.js";
import { dataDurationMs } from "../model/time.js";
import type { OpenDataset } from "./dataset.js";

/** In a larger dataset somebody nearly always completes the guess, and checking would delay the first chart. */
const MAX_ROWS_TO_TRY = 1_000_000;

/** The funnel to open on, when the link names none. */
export async function firstFunnel({ source, info }: OpenDataset, signal: AbortSignal): Promise<Funnel> {
  const counted = info.roles.event === null ? [] : (await source.values(info.roles.event, {}, signal)).values;
  const events = counted.map(({ value }) => value);
  let funnel = guessFunnel(events, dataDurationMs(info));
  const isEmpty = async () => !(await source.analyze(toSpec(funnel), signal)).conversion;
  while (info.rows <= MAX_ROWS_TO_TRY && funnel.steps.length > 2 && (await isEmpty())) {
    funnel = removeStep({ funnel }, funnel.steps.length - 2).changes.funnel;
  }
  return funnel;
}
