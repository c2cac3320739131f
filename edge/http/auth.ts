import { EdgefunnelError, type Parameter } from "edgefunnel";
import { type TokenClaims, verifyToken } from "edgefunnel/token";
import { auth as basicCredentials } from "hono/utils/basic-auth";
import { digest } from "../digest.js";
import { ApiError } from "../errors.js";
import type { Settings } from "../settings.js";

export type Scope = "read" | "write" | "delete" | "totals" | "collect";

/** The arguments of `dataset.where`. */
export interface RowFilter {
  condition: string;
  params?: readonly Parameter[];
}

/** Scopes that reach only some rows. */
export interface Grant {
  scopes: readonly Scope[];
  filter?: RowFilter;
}

/** Scopes for all rows, or with a filter. */
type Authorized = readonly Scope[] | Required<Grant>;

/** Returns what the request may do with a dataset. `dataset` is undefined when it lists the datasets. */
export type Authorize = (request: Request, dataset: string | undefined) => Authorized | Promise<Authorized>;

/** Who may call a route. */
export interface Requirement {
  /** The caller needs one of these. */
  scopes: readonly Scope[];
  /** The route applies a row filter. Any other is denied to a caller who has one. */
  appliesFilter?: true;
}

/** What a caller was admitted with. */
export interface Access {
  /** The first of the route's scopes that the caller has. */
  scope: Scope;
  /** All that the caller has. */
  scopes: readonly Scope[];
  filter: RowFilter | undefined;
}

const SECRETS = {
  read: "READ_TOKEN",
  write: "WRITE_TOKEN",
  delete: "DELETE_TOKEN",
  totals: "TOTALS_TOKEN",
  collect: "COLLECT_TOKEN",
} as const;
const SCOPES = Object.keys(SECRETS) as Scope[];
const ALL_SECRETS = [...Object.values(SECRETS), "SIGNING_SECRET"] as const;

/** A secret may hold several tokens, so that one can be replaced with no gap. */
function tokensOf(env: Settings, secret: (typeof ALL_SECRETS)[number]): string[] {
  return env[secret]?.match(/\S+/g) ?? [];
}

export function requireSomeToken(env: Settings): void {
  if (ALL_SECRETS.some((secret) => tokensOf(env, secret).length > 0)) return;
  const advice = `Set one of the secrets ${ALL_SECRETS.join(", ")}`;
  throw new ApiError("unauthorized", `The Worker has no token, so it refuses every request. ${advice}`);
}

/** A bearer token, or a Basic password, as BI tools send it. Segment's SDKs send it as the user, with no password. */
export function tokenOf(request: Request): string | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  const basic = bearer === undefined ? basicCredentials(request) : undefined;
  return bearer ?? (basic?.password || basic?.username);
}

/** What a token may do with a dataset, or with the list of them. */
export async function grantOfToken(
  token: string | undefined,
  env: Settings,
  dataset: string | undefined,
): Promise<Grant> {
  if (token === undefined) return { scopes: [] };
  // Digests are compared, so the time that the comparison takes reveals nothing about the tokens.
  const given = await digest(token);
  const scopes: Scope[] = [];
  for (const scope of SCOPES) {
    const known = await Promise.all(tokensOf(env, SECRETS[scope]).map(digest));
    if (known.includes(given)) scopes.push(scope);
  }
  // That token is public, so it must not work as another.
  if (scopes.includes("collect")) return { scopes: ["collect"] };
  const claims = scopes.length === 0 ? await claimsOf(token, env) : undefined;
  if (claims === undefined) return { scopes };
  if (claims.dataset !== dataset) throw new ApiError("forbidden", `This token is for the dataset ${claims.dataset}`);
  if (claims.filter === null) return { scopes: claims.scopes };
  return { scopes: claims.scopes, filter: { condition: claims.filter, params: claims.params } };
}

async function claimsOf(token: string, env: Settings): Promise<TokenClaims | undefined> {
  try {
    for (const secret of tokensOf(env, "SIGNING_SECRET")) {
      const claims = await verifyToken(token, secret);
      if (claims) return claims;
    }
    return undefined;
  } catch (error) {
    throw error instanceof EdgefunnelError ? new ApiError("unauthorized", error.message) : error;
  }
}

/** A filter that is misspelt, or missing for one customer, must not give all rows. */
export function grantOfAuthorized(authorized: Authorized): Grant {
  if (!("scopes" in authorized)) return { scopes: authorized };
  if (typeof authorized.filter?.condition === "string") return authorized;
  throw new ApiError("misconfigured", "authorize must return a list of scopes, or { scopes, filter: { condition } }");
}

export function admit({ scopes, filter }: Grant, required: Requirement): Access {
  if (scopes.length === 0) throw new ApiError("unauthorized", 'Send a valid token as "Authorization: Bearer TOKEN"');
  const scope = required.scopes.find((candidate) => scopes.includes(candidate));
  if (!scope) {
    const needed = `This needs a token with the scope ${required.scopes.join(" or ")}`;
    throw new ApiError("forbidden", `${needed}, and this one has ${scopes.join(" and ")}`);
  }
  if (filter !== undefined && !required.appliesFilter) {
    throw new ApiError("forbidden", "A token with a row filter cannot use this route");
  }
  return { scope, scopes, filter };
}
