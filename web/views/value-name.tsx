import type { BucketKey, BucketValue } from "edgefunnel";
import { ChevronRight } from "lucide";
import { bucketName } from "../model/selection.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import type { DrillProps } from "./use-drill.js";

/** A value of a breakdown, as a button if it can be drilled into. */
export function ValueName({ bucket, drill }: { bucket: BucketKey<BucketValue>; drill: DrillProps | undefined }) {
  const name = bucketName(bucket);
  if (!drill) return <Name>{name}</Name>;
  return (
    <button type="button" class="row-name" title={`Drill into ${name}`} {...drill}>
      <Name>{name}</Name>
      <Icon of={ChevronRight} />
    </button>
  );
}
