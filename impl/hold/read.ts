/** HOLD-5: reading marks. `for-each-ref` matches whole names, where `cat-file <name>` would also try tags. */
import { posix } from "node:path";
import { LIST_LIMIT_BYTES, MARK_LIMIT_BYTES } from "../../spec/hold/limits.js";
import type { Exit, Op } from "../../spec/syscalls.js";
import { readFile, requireWithin } from "../durable/read.js";
import { git, GIT_REFUSES, gitFailed, textOf } from "./git.js";
import { listRepository, objectPath, refPath, refsOf, type Place } from "./layout.js";
import { looseRefs } from "./loose.js";
import { decodeMark, type Mark } from "./mark.js";

export type ShowResult =
  | { readonly state: "absent"; readonly mark: null }
  | { readonly state: "held"; readonly mark: Mark }
  | { readonly state: "corrupt"; readonly mark: null; readonly problem: string };

export type ListEntry = { readonly agent: string } & Exclude<ShowResult, { state: "absent" }>;

export interface ListResult {
  /** In order of agent id. */
  readonly marks: readonly ListEntry[];
}

/** What is at a ref. `oid` is null if git cannot parse the ref. */
export interface Found {
  readonly shown: Exclude<ShowResult, { state: "absent" }>;
  readonly oid: string | null;
  readonly ref: string;
  /** The agent's mark in the former namespace, if this one stands in front of it. */
  readonly hides?: Found | undefined;
}

interface GitObject {
  readonly oid: string;
  readonly type: string;
  readonly bytes: Buffer;
  /** The rest of its header line. */
  readonly ref: string;
}

export const ABSENT: ShowResult = { state: "absent", mark: null };
/** Room for git's headers, warnings and compression. */
const READ_LIMIT_BYTES = 2 * MARK_LIMIT_BYTES;
const WITH_CONTENT = "--format=%(objectname) %(objecttype) %(raw:size) %(refname)%0a%(raw)";

const corrupt = (ref: string, oid: string | null, problem: string): Found => ({
  ref,
  oid,
  shown: { state: "corrupt", mark: null, problem },
});

/** Splits the output of `cat-file --batch`, which ours of `for-each-ref` mimics. It stops at a record cut short. */
function objectsIn(stdout: Uint8Array): GitObject[] {
  const output = Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length);
  const objects: GitObject[] = [];
  for (let at = 0, end; (end = output.indexOf("\n", at)) !== -1;) {
    const [oid = "", type = "", size, ref = ""] = output.toString("utf8", at, end).split(" ");
    at = size === undefined ? end + 1 : end + Number(size) + 2;
    if (!(at <= output.length)) break;
    objects.push({ oid, type, ref, bytes: output.subarray(end + 1, at - 1) });
  }
  return objects;
}

/** HOLD-5: whatever is no whole mark is corrupt, and never absent. */
function judge({ oid, type, bytes, ref }: GitObject): Found {
  if (type === "missing") return corrupt(ref, oid, `its blob ${oid} is missing or damaged`);
  if (type !== "blob") return corrupt(ref, oid, `it points to a ${type}, not a blob`);
  requireWithin(ref, bytes.length, MARK_LIMIT_BYTES);
  const mark = decodeMark(bytes);
  if (mark === null) return corrupt(ref, oid, "its blob is not JSON with tool_use_id, tool and reason as text");
  return { ref, oid, shown: { state: "held", mark } };
}

/** Reads objects that may be damaged. Git dies at some kinds of damage, and is then started again after it. */
export function* readObjects(repo: string, oids: readonly string[], outputLimit = READ_LIMIT_BYTES): Op<GitObject[]> {
  let objects: GitObject[] = [];
  while (objects.length < oids.length) {
    const stdin = Buffer.from(`${oids.slice(objects.length).join("\n")}\n`);
    const { status, stdout, stderr } = yield* git(repo, ["cat-file", "--batch"], { stdin, outputLimit });
    objects = objects.concat(objectsIn(stdout));
    const oid = oids[objects.length];
    if (oid === undefined) break;
    // Only a git that blames the object is evidence of damage. One that was killed, say, is not.
    if (status !== GIT_REFUSES || !textOf(stderr).includes(oid)) throw gitFailed(repo, "cat-file", textOf(stderr));
    objects.push({ oid, type: "missing", ref: "", bytes: Buffer.alloc(0) });
  }
  // Git also calls an object missing when it may not open it. This throws in that case.
  for (const { oid, type } of objects) if (type === "missing") yield* readFile(objectPath(repo, oid), READ_LIMIT_BYTES);
  return objects;
}

/** One damaged object makes the quick listing die, so this one asks for names and contents apart. */
function* listCarefully(place: Place, outputLimit: number): Op<[Exit, GitObject[]]> {
  const { repo } = place;
  const exit = yield* git(repo, ["for-each-ref", "--format=%(objectname) %(refname)", ...refsOf(place)], {
    outputLimit,
  });
  if (exit.status !== 0) {
    yield* listRepository(repo);
    throw gitFailed(repo, "for-each-ref", textOf(exit.stderr));
  }
  const lines = [...textOf(exit.stdout).matchAll(/([^ \n]+) ([^\n]+)/g)];
  const oids = lines.map(([, oid = ""]) => oid);
  const objects = yield* readObjects(repo, oids, outputLimit);
  return [exit, objects.map((object, index) => ({ ...object, ref: lines[index]?.[2] ?? "" }))];
}

/** HOLD-5: each wanted ref at or below `place`, by full name. */
function* scan(place: Place, wanted: (ref: string) => boolean, outputLimit: number): Op<Map<string, Found>> {
  const quick = yield* git(place.repo, ["for-each-ref", WITH_CONTENT, ...refsOf(place)], { outputLimit });
  const [exit, objects] =
    quick.status === 0 ? [quick, objectsIn(quick.stdout)] : yield* listCarefully(place, outputLimit);
  const found = new Map(objects.filter(({ ref }) => wanted(ref)).map((object) => [object.ref, judge(object)]));
  for (const [, ref = ""] of textOf(exit.stderr).matchAll(/warning: ignoring broken ref ([^\n]+)/g)) {
    if (!wanted(ref)) continue;
    // Git also calls a ref broken when it may not open it. This throws in that case.
    yield* readFile(refPath({ ...place, ref }), READ_LIMIT_BYTES);
    found.set(ref, corrupt(ref, null, "its ref file is empty or damaged"));
  }
  return found;
}

/** What {@link scan} would find, at a cost that does not grow with the namespace. Null unless all is plainly sound. */
function* scanLoose(place: Place, outputLimit: number): Op<Map<string, Found> | null> {
  const loose = yield* looseRefs(place);
  if (loose === null) return null;
  // HOLD-5: a repository that git cannot use has no answer, and not the answer "absent".
  if (loose.length === 0 && (yield* git(place.repo, ["rev-parse", "--git-dir"])).status !== 0) return null;
  const objects = yield* readObjects(
    place.repo,
    loose.map(({ oid }) => oid),
    outputLimit,
  );
  const found = new Map<string, Found>();
  for (const [index, { ref, oid }] of loose.entries()) {
    const object = objects[index];
    if (object?.type !== "blob" || object.oid !== oid) return null;
    found.set(ref, judge({ ...object, ref }));
  }
  return found;
}

/** Null if the agent has no mark. */
export function* look(place: Place): Op<Found | null> {
  const refs = refsOf(place);
  const limit = refs.length * READ_LIMIT_BYTES;
  const found = (yield* scanLoose(place, limit)) ?? (yield* scan(place, (ref) => refs.includes(ref), limit));
  const [first, hides] = refs.flatMap((ref) => found.get(ref) ?? []);
  return first ? { ...first, hides } : null;
}

/**
 * HOLD-12: git reads the former namespace first. A clear between its two reads would uncover a mark that was hidden, so one
 * that seems to count is looked for again.
 */
export function* show(place: Place): Op<ShowResult> {
  const found = yield* look(place);
  return (found && found.ref !== place.ref ? yield* look(place) : found)?.shown ?? ABSENT;
}

export function* list(namespace: Place): Op<ListResult> {
  const parents = refsOf(namespace);
  const scanAll = (): ReturnType<typeof scan> =>
    scan(namespace, (ref) => parents.includes(posix.dirname(ref)), LIST_LIMIT_BYTES);
  const first = yield* scanAll();
  // As in `show`.
  const isUncovered = (ref: string): boolean => !first.has(posix.join(namespace.ref, posix.basename(ref)));
  const found = [...first.keys()].some(isUncovered) ? yield* scanAll() : first;
  const byAgent = new Map<string, ListEntry>();
  for (const [ref, { shown }] of found) {
    const agent = posix.basename(ref);
    if (!byAgent.has(agent) || posix.dirname(ref) === namespace.ref) byAgent.set(agent, { agent, ...shown });
  }
  const marks = [...byAgent.values()];
  return { marks: marks.sort((one, other) => (one.agent < other.agent ? -1 : 1)) };
}
