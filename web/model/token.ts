// A token as it was pasted.

import { EdgefunnelError } from "edgefunnel";

/** Drops what comes along from a chat, a mail or a header: invisible characters, line breaks, quotes and "Bearer". */
export function cleanToken(pasted: string): string {
  const token = pasted
    .replace(/[\p{Default_Ignorable_Code_Point}\p{Cf}]/gu, "")
    .trim()
    .replace(/^["'`“‘](.*)["'`”’]$/s, "$1")
    .replace(/^(?:authorization:\s*)?bearer\s+/i, "")
    .replace(/[\s\p{Cc}]/gu, "");
  // A header cannot hold other characters, and fetch would fail as if the host were down.
  const [odd] = /[^!-~]/u.exec(token) ?? [];
  if (odd) throw new EdgefunnelError("usage", `A token cannot have the character "${odd}". Copy it again, in full.`);
  if (token === "") throw new EdgefunnelError("usage", "That has only invisible characters. Copy the token again.");
  return token;
}

/** Whether it has the form of a JWT. */
export function isSigned(token: string | undefined): boolean {
  return /^[\w-]+\.[\w-]+\.[\w-]+$/.test(token ?? "");
}
