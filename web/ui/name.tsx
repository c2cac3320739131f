import { Fragment } from "preact";

/** Past this many characters the middle is left out, since names that start alike differ at the end. */
const LONGEST = 140;
const ORIGIN = /^https?:\/\/[^/?#]+(?=[/?#])/;
/** After a run of separators, and between the words of camelCase. */
const BREAK = /(?<=[_/.:?&=+])(?![_/.:?&=+\d])|(?<=[a-z])(?=[A-Z])/;

/** An event's name or a value. It wraps where others would be cut, and the host of a URL is dimmed. */
export function Name({ children: text }: { children: string }) {
  const letters = [...text];
  const isCut = letters.length > LONGEST;
  const shown = isCut ? [...letters.slice(0, LONGEST / 2), "…", ...letters.slice(-LONGEST / 2)].join("") : text;
  const [origin = ""] = ORIGIN.exec(shown) ?? [];
  return (
    <bdi class="name" title={isCut ? text : undefined}>
      {origin && (
        <span class="muted host" title={origin}>
          {withBreaks(origin)}
        </span>
      )}
      {withBreaks(shown.slice(origin.length))}
    </bdi>
  );
}

/** A text of several names. Each is cut by itself, so every one keeps its end. */
export function Names({ parts }: { parts: readonly string[] }) {
  return (
    <span>
      {parts.map((part, index) => (
        <Name key={index}>{part}</Name>
      ))}
    </span>
  );
}

function withBreaks(text: string) {
  return text.split(BREAK).map((part, index) => (
    <Fragment key={index}>
      {index > 0 && <wbr />}
      {part}
    </Fragment>
  ));
}
