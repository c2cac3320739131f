import { fragmentOf } from "../model/link.js";
import { offerLink } from "../model/sharing.js";
import { Snippet, whereabouts } from "../shell/share-forms.js";
import { route } from "../state/route.js";
import { useBoards } from "./boards.js";
import { boardRoute } from "./navigation.js";

export function ShareBoard({ id }: { id: string }) {
  const boards = useBoards();
  const place = boards.find(id)?.place;
  if (place === undefined) return <p class="empty">There is no board here to link to.</p>;
  if (place === "browser") {
    const advice = boards.placesToSave.includes("dataset")
      ? 'Press "Save with the dataset" first.'
      : "Each of its charts has a link of its own, in the explorer.";
    return (
      <p class="empty">This board is only in this browser, so a link to it would open for nobody else. {advice}</p>
    );
  }
  return <Snippet label="Link" {...offerLink(whereabouts(fragmentOf(boardRoute(id, route.value.scope))))} />;
}
