import { useState } from "preact/hooks";
import { browserZone, formatOffset, offsetMs, UTC } from "../model/zone.js";
import { type Choice, matches, Picker } from "../ui/picker.js";

/** Finding a zone's offset takes a millisecond or so, and there are over 400. */
const MAX_SHOWN = 40;
/** Chrome and Safari list these cities by names that they no longer have. Every browser takes the new ones. */
const RENAMED: Record<string, string> = {
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Europe/Kiev": "Europe/Kyiv",
};

export function ZonePicker({ chosen, onChoose }: { chosen: string; onChoose(zone: string): void }) {
  const [search, setSearch] = useState("");
  const renamed = (zone: string) => RENAMED[zone] ?? zone;
  const own = renamed(browserZone());
  const zones = new Set([own, UTC, chosen, ...Intl.supportedValuesOf("timeZone").map(renamed)]);
  const found = [...zones].filter((zone) => matches(zone, search.trim().replaceAll(" ", "_")));

  function choiceOf(zone: string): Choice {
    const offset = zone !== UTC && UTC + formatOffset(offsetMs(Date.now(), zone));
    const detail = [zone === own && "this browser", offset].filter(Boolean).join(", ");
    return { name: zone, detail, isChosen: zone === chosen, choose: () => onChoose(zone) };
  }

  return (
    <Picker
      label="Search time zones"
      search={search}
      onSearch={setSearch}
      choices={found.slice(0, MAX_SHOWN).map(choiceOf)}
    >
      <p class="hint">
        Dates, periods, lists and exports all follow it.{found.length > MAX_SHOWN && " Type a city to find others."}
      </p>
    </Picker>
  );
}
