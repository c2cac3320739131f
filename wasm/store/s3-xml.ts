const NAMED_ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** The markup inside each element of this name. S3's answers are flat, and Workers have no DOMParser. */
export function elements(xml: string, name: string): string[] {
  return Array.from(xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "gs")), (match) => match[1] ?? "");
}

/** The text of the first element of this name, or "" if there is none. */
export function textOf(xml: string, name: string): string {
  const [markup = ""] = elements(xml, name);
  return markup.replace(/&(#?)(\w+);/g, (entity, numeric: string, value: string) => {
    return numeric ? String.fromCodePoint(Number(`0${value}`)) : (NAMED_ENTITIES[value] ?? entity);
  });
}
