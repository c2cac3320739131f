import type { UserSelection } from "edgefunnel";
import { ArrowLeft } from "lucide";
import { selectionOf } from "../model/people.js";
import { describeSelection } from "../model/selection.js";
import { nounOf, type Side } from "../model/sides.js";
import { change, route } from "../state/route.js";
import { Dialog } from "../ui/dialog.js";
import { IconButton } from "../ui/icon.js";
import { Timeline } from "./timeline.js";
import { UserList } from "./user-list.js";

/** The users behind a number, or one of them. */
export function PeopleDrawer({ sides }: { sides: Side[] }) {
  const { people, user } = route.value;
  const letter = people?.side;
  const selection = selectionOf(people ?? { step: 1 }) as UserSelection;
  const side = (letter === "B" ? sides.at(-1) : sides[0]) as Side;
  const close = () => change({ people: undefined, user: undefined });

  if (user === undefined) {
    const who = nounOf(side.funnel) === "user" ? "Users who" : "Attempts that";
    return (
      <Dialog kind="drawer" title={`${who} ${describeSelection(side.funnel, selection)}`} onClose={close}>
        <UserList side={side} selection={selection} />
      </Dialog>
    );
  }
  const back = people && (
    <IconButton of={ArrowLeft} label="Back to the list" onClick={() => change({ user: undefined })} />
  );
  return (
    <Dialog kind="drawer" title={<bdi>User {user}</bdi>} lead={back} onClose={close}>
      <Timeline key={user} funnel={side.funnel} user={user} />
    </Dialog>
  );
}
