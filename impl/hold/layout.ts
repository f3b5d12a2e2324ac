/** Where a mark lives, and which names may be used for it. */
import { DEFAULT_NAMESPACE, FORMER_NAMESPACE, NAME_LIMIT_BYTES } from "../../spec/hold/limits.js";
import type { Op } from "../../spec/syscalls.js";
import { absolute, inside } from "../durable/names.js";
import * as sys from "../sys/calls.js";
import { badInput, HoldfastError } from "../sys/errors.js";

/** A full ref name in a repository: one agent's mark, or a namespace. */
export interface Place {
  readonly repo: string;
  readonly ref: string;
  /** HOLD-12: the same under the former namespace, which counts wherever `ref` has nothing. */
  readonly former?: string | undefined;
}

/** The names that a place goes by, the one that counts first. */
export const refsOf = ({ ref, former }: Place): string[] => (former === undefined ? [ref] : [ref, former]);

/** The rules of git-check-ref-format(1) for one component, and no half of a surrogate pair. */
const BAD_COMPONENT = /^$|^\.|\.$|\.lock$|\.\.|@\{|[\0- \x7f~^:?*[\\/]|\p{Cs}/u;
/** A clear removes whatever is no mark, so it must never be pointed at refs that mean something to git. */
const GITS_OWN = /^refs\/(heads|tags|remotes|notes|replace|stash|bisect|worktree|rewritten)(\/|$)/i;
const NAME_RULE =
  `1 to ${NAME_LIMIT_BYTES} bytes, without spaces, control characters, "..", "@{" or any of ~^:?*[\\, ` +
  'and with no part that starts with "." or ends with "." or ".lock"';

export const isRefName = (name: string): boolean =>
  name.startsWith("refs/") && !name.split("/").some((part) => BAD_COMPONENT.test(part));

export function namespaceOf(repo: string, namespace: string = DEFAULT_NAMESPACE): Place {
  const ref = typeof namespace === "string" ? namespace.replace(/\/$/, "") : "";
  if (!isRefName(ref) || Buffer.byteLength(ref) > NAME_LIMIT_BYTES) {
    throw badInput(`the namespace ${JSON.stringify(namespace)} must start with refs/ and have ${NAME_RULE}`);
  }
  if (GITS_OWN.test(ref)) throw badInput(`the namespace ${ref} is git's own: use one such as refs/my-tool/held`);
  return { repo: absolute(repo), ref, former: ref === DEFAULT_NAMESPACE ? FORMER_NAMESPACE : undefined };
}

export function placeOf(repo: string, agent: string, namespace?: string): Place {
  if (typeof agent !== "string" || BAD_COMPONENT.test(agent) || Buffer.byteLength(agent) > NAME_LIMIT_BYTES) {
    throw badInput(`the agent id ${JSON.stringify(agent)} must be one name, without "/", of ${NAME_RULE}`);
  }
  const above = namespaceOf(repo, namespace);
  return { ...above, ref: `${above.ref}/${agent}`, former: above.former && `${above.former}/${agent}` };
}

export const refPath = ({ repo, ref }: Place): string => inside(repo, ref);
export const objectPath = (repo: string, oid: string): string =>
  inside(repo, `objects/${oid.slice(0, 2)}/${oid.slice(2)}`);

/** The folders from the one that holds the ref up to `refs`. */
export function refFolders({ repo, ref }: Place): string[] {
  const parts = ref.split("/");
  return parts.slice(1).map((_, up) => inside(repo, parts.slice(0, -1 - up).join("/")));
}

/** The names in a repository's folder. It comes first, so that nothing of ours is put into any other folder. */
export function* listRepository(repo: string): Op<readonly string[]> {
  const names = yield* sys.readdir(repo, "ENOENT", "ENOTDIR");
  if (typeof names !== "string" && ["HEAD", "objects", "refs"].every((name) => names.includes(name))) return names;
  const advice =
    typeof names !== "string" && names.includes(".git")
      ? `give ${inside(repo, ".git")} instead, or the main repository of a linked worktree`
      : "make one with git init --bare";
  throw new HoldfastError("not-a-repository", `${repo} is not a git repository: ${advice}`, { path: repo });
}
