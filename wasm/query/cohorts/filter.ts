// Works out, one shard at a time, who is in a cohort: saved, behavioural, or a combination of those.

import { groupsByKey } from "../../base/lists.js";
import { UserSet } from "../../base/user-set.js";
import type { Engine } from "../../bindings/engine.js";
import type { QueryDescription, QueryHandle } from "../../bindings/query.js";
import type { Struct } from "../../bindings/structs.js";
import { cachedKeyList, findCohort } from "../../manifest/cohort-objects.js";
import type { CohortEntry, KeyListEntry } from "../../manifest/entries.js";
import type { Catalog, ShardWork } from "../catalog.js";
import type { ByteCache } from "../connection.js";
import { findUserIds, keysByShard, NO_USER } from "../dictionary.js";
import type { Reader } from "../host.js";
import { withStepNames } from "../results.js";
import { notFilterable } from "../row-filter.js";
import { findMembers, type Members, noMembers, partOf, readMemberIds, readMembers } from "./parts.js";

/** The users with at least so many rows that match the step of a second query. */
export interface Behaviour {
  /** For warnings, such as "cohort.not.did". */
  name: string;
  atLeast: number;
  make(engine: Engine, schema: Struct): QueryHandle;
}

type Combination<Leaf> = Leaf | { and: Combination<Leaf>[] } | { or: Combination<Leaf>[] } | { not: Combination<Leaf> };

export type Cohort = Combination<{ saved: string } | { behaviour: Behaviour }>;

type Saved = { name: string; entry: CohortEntry };
interface Computed {
  behaviour: Behaviour;
  query: QueryHandle;
  description: QueryDescription;
  /** For a behaviour that stands in several places. */
  last?: { shard: number; ids: UserSet };
}
type Term = Saved | Computed;

/** How to work out one kind of value for a combination. */
interface Algebra<Value> {
  term(term: Term): Value | Promise<Value>;
  and(a: Value, b: Value): Value;
  or(a: Value, b: Value): Value;
  not(value: Value): Value;
}

/** A version 1 cohort's keys, dealt into some number of shards. */
const dealtKeys = new WeakMap<readonly string[], { shards: number; keys: Map<number, string[]> }>();

/** A cohort at one commit, on one engine. It must be freed. */
export class CohortFilter {
  readonly #reader: Reader;
  readonly #catalog: Catalog;
  readonly #cache: ByteCache;
  readonly #terms: Term[] = [];
  readonly #root: Combination<Term>;
  readonly #keyLists = new Map<string, Promise<Map<number, string[]>>>();
  readonly #work = new Map<Computed, Promise<Map<number, ShardWork[]>>>();

  /** `cache` keeps the ids of saved cohorts' members between queries. */
  constructor(reader: Reader, catalog: Catalog, cache: ByteCache, cohort: Cohort) {
    this.#reader = reader;
    this.#catalog = catalog;
    this.#cache = cache;
    try {
      this.#root = this.#bind(cohort);
    } catch (error) {
      this.free();
      throw error;
    }
  }

  /** The second queries. */
  get computed(): Computed[] {
    return this.#terms.filter((term) => "query" in term);
  }

  /** Tells it from other cohorts, for a fingerprint. What it holds at this commit is told by `inputsOf`. */
  get identity(): string {
    return JSON.stringify(this.#root, (_, node) => {
      if (node.entry) return node.name;
      return node.query ? [node.description.fingerprint, node.behaviour.atLeast] : node;
    });
  }

  /** False if the manifest shows that the shard has no member. */
  mayHaveMembers(shard: number): Promise<boolean> {
    return fold(this.#root, {
      term: async (term) => {
        if ("query" in term) return true;
        const { entry } = term;
        return "parts" in entry ? partOf(entry, shard) !== undefined : (await this.#keysOf(entry)).has(shard);
      },
      and: (a, b) => a && b,
      or: (a, b) => a || b,
      not: () => true,
    });
  }

  /** Names the objects that decide who the shard's members are, and counts the rows that are scanned to find them. */
  async inputsOf(shard: number, catalog = this.#catalog): Promise<{ ids: string[]; rows: number }> {
    const saved: string[] = [];
    const segments = new Set<string>();
    let rows = 0;
    for (const term of this.#terms) {
      if ("entry" in term) {
        saved.push("parts" in term.entry ? (partOf(term.entry, shard)?.digest ?? "none") : term.entry.id);
        continue;
      }
      const work = await this.#workOf(term, shard, catalog);
      for (const { id } of work ? [...work.segments, ...work.profiles] : []) segments.add(id);
      for (const segment of work?.segments ?? []) rows += segment.rows;
    }
    return { ids: [...saved, ...segments], rows };
  }

  /** The members who have ids. */
  idsOf(shard: number): Promise<UserSet> {
    return fold(this.#root, {
      term: (term) => ("entry" in term ? this.#savedIds(term.entry, shard) : this.#computedIds(term, shard)),
      and: (a, b) => a.and(b),
      or: (a, b) => a.or(b),
      not: (ids) => this.#allBut(ids, shard),
    });
  }

  /** All members, where "not" gives only those who have ids. */
  membersOf(shard: number): Promise<Members> {
    return fold(this.#root, {
      term: (term) => this.#members(term, shard),
      and: (a, b) => {
        return { ids: a.ids.and(b.ids), looseKeys: new Set([...a.looseKeys].filter((key) => b.looseKeys.has(key))) };
      },
      or: (a, b) => ({ ids: a.ids.or(b.ids), looseKeys: new Set([...a.looseKeys, ...b.looseKeys]) }),
      not: ({ ids }) => ({ ids: this.#allBut(ids, shard), looseKeys: new Set<string>() }),
    });
  }

  /** Whether the person with this key is a member. They need not be in the dataset. */
  async has(key: string): Promise<boolean> {
    const { snapshot } = this.#catalog;
    const [shard = 0] = keysByShard(this.#reader.engine, [key], snapshot.layout.shards).keys();
    const chunks = await snapshot.chunks({ shards: [shard] }, this.#reader.io);
    const [id = NO_USER] = await findUserIds(this.#reader, chunks, [key]);
    if (id !== NO_USER) return (await this.idsOf(shard)).has(id);
    return fold(this.#root, {
      term: async (term) => "entry" in term && (await this.#members(term, shard)).looseKeys.has(key),
      and: (a, b) => a && b,
      or: (a, b) => a || b,
      not: (isMember) => !isMember,
    });
  }

  /** What the second queries noticed in the shards that they scanned. They are of no more use afterwards. */
  finish(): string[] {
    return this.computed.flatMap(({ behaviour, query }) => {
      return withStepNames(query.finish().warnings, [behaviour.name]);
    });
  }

  free(): void {
    for (const { query } of this.computed) query.free();
  }

  #bind(cohort: Cohort): Combination<Term> {
    if ("and" in cohort) return { and: cohort.and.map((part) => this.#bind(part)) };
    if ("or" in cohort) return { or: cohort.or.map((part) => this.#bind(part)) };
    if ("not" in cohort) return { not: this.#bind(cohort.not) };
    const known = "behaviour" in cohort && this.computed.find(({ behaviour }) => behaviour === cohort.behaviour);
    if (known) return known;
    const term = "saved" in cohort ? this.#bindSaved(cohort.saved) : this.#bindBehaviour(cohort.behaviour);
    this.#terms.push(term);
    return term;
  }

  #bindSaved(name: string): Saved {
    if (this.#catalog.rowFilter) throw notFilterable("A saved cohort");
    return { name, entry: findCohort(this.#catalog.snapshot, name) };
  }

  #bindBehaviour(behaviour: Behaviour): Computed {
    const query = behaviour.make(this.#reader.engine, this.#catalog.schema);
    // It may be run on only some shards, and its warnings must say so.
    query.restrict("");
    return { behaviour, query, description: query.describe() };
  }

  #allBut(ids: UserSet, shard: number): UserSet {
    return UserSet.full(this.#catalog.snapshot.nextUser(shard)).without(ids);
  }

  async #members(term: Term, shard: number): Promise<Members> {
    if ("query" in term) return { ids: await this.#computedIds(term, shard), looseKeys: new Set() };
    const { entry } = term;
    const { snapshot } = this.#catalog;
    if ("parts" in entry) {
      const part = partOf(entry, shard);
      return part ? readMembers(this.#reader, snapshot, part) : noMembers();
    }
    const keys = (await this.#keysOf(entry)).get(shard);
    return keys ? findMembers(this.#reader, snapshot, shard, keys) : noMembers();
  }

  async #savedIds(entry: CohortEntry, shard: number): Promise<UserSet> {
    const { snapshot } = this.#catalog;
    const object = "parts" in entry ? partOf(entry, shard) : entry;
    if (!object) return UserSet.empty(0);
    // Keys that are stored as text may find ids whenever the dictionary changes.
    const isFixed = "shard" in object && object.nextUser === undefined;
    const name = isFixed ? object.id : `${object.id} ${snapshot.layout.epoch} ${shard} ${snapshot.nextUser(shard)}`;
    const cached = this.#cache.get(name);
    if (cached) return new UserSet(cached);
    const ids =
      "shard" in object
        ? await readMemberIds(this.#reader, snapshot, object)
        : (await this.#members({ name, entry }, shard)).ids;
    this.#cache.add(name, ids.bytes);
    return ids;
  }

  async #computedIds(term: Computed, shard: number): Promise<UserSet> {
    if (term.last?.shard === shard) return term.last.ids;
    const ids = UserSet.empty(this.#catalog.snapshot.nextUser(shard));
    const work = await this.#workOf(term, shard, this.#catalog);
    if (!work) return ids;
    await this.#reader.jobs.run(term.query.listFrequentUsers(work.struct, term.behaviour.atLeast), ({ buffer }) => {
      for (const id of new Uint32Array(buffer)) ids.add(id);
    });
    term.last = { shard, ids };
    return ids;
  }

  async #workOf(term: Computed, shard: number, catalog: Catalog): Promise<ShardWork | undefined> {
    const select = () => catalog.select(term.description, this.#reader.io);
    if (catalog !== this.#catalog) return (await select()).find((work) => work.shard === shard);
    const byShard = once(this.#work, term, async () => groupsByKey(await select(), (work) => work.shard));
    return (await byShard).get(shard)?.[0];
  }

  #keysOf(entry: KeyListEntry): Promise<Map<number, string[]>> {
    return once(this.#keyLists, entry.id, async () => {
      const list = await cachedKeyList(this.#reader, entry);
      const { shards } = this.#catalog.snapshot.layout;
      let dealt = dealtKeys.get(list);
      if (dealt?.shards !== shards) {
        dealt = { shards, keys: keysByShard(this.#reader.engine, list, shards) };
        dealtKeys.set(list, dealt);
      }
      return dealt.keys;
    });
  }
}

/** Works on one term at a time, so that a shard has one job under way. */
async function fold<Value>(node: Combination<Term>, algebra: Algebra<Value>): Promise<Value> {
  if ("not" in node) return algebra.not(await fold(node.not, algebra));
  if (!("and" in node) && !("or" in node)) return algebra.term(node);
  const [first, ...rest] = "and" in node ? node.and : node.or;
  let value: Value = await fold(first as Combination<Term>, algebra);
  for (const part of rest) value = algebra["and" in node ? "and" : "or"](value, await fold(part, algebra));
  return value;
}

function once<Key, Value>(made: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!made.has(key)) made.set(key, make());
  return made.get(key) as Value;
}
