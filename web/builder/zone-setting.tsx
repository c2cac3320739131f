import { lazy } from "../ui/lazy.js";
import { OPENING, Setting } from "./setting.js";

const ZonePicker = lazy(() => import("./zone-picker.js"), "ZonePicker", OPENING);

export function ZoneSetting({ zone, onChange }: { zone: string; onChange(zone: string): void }) {
  return (
    <Setting title="Time zone" text={zone}>
      {(close) => (
        <ZonePicker
          chosen={zone}
          onChoose={(next) => {
            close();
            onChange(next);
          }}
        />
      )}
    </Setting>
  );
}
