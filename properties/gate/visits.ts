/** Root at work in a user's repositories, where links stand, or come to stand, under the gate's names. */
import { isDeepStrictEqual } from "node:util";
import type { View } from "../../fuzz/disk/disk.js";
import { asUser } from "../../fuzz/disk/users.js";
import type { Breach, StartFile } from "../../fuzz/suite/suite.js";
import { closing } from "../../impl/durable/steps.js";
import { ACL } from "../../impl/sys/access.js";
import * as sys from "../../impl/sys/calls.js";
import { bestEffort } from "../../impl/sys/errors.js";
import { BUNDLE } from "../../spec/gate/terms.js";
import type { Op } from "../../spec/syscalls.js";
import { callsOf, publish } from "./calling.js";
import { ASIDE, DELIVERY, RECORD, RECORD_LOCK, setFiles, STAGING, STREAM, SUBJECT } from "./files.js";

const USER = 1000;
const DEAD = "0123456789abcdef";
const BEHIND = "behind";
const CALLER = { actor: "ann", env: {}, host: "box" };

/** It has whatever the gate would look for in any of its folders. */
const BEHIND_FILES = Object.fromEntries(
  ["file", `${DEAD}/file`, `.git/${DEAD}/file`, `${SUBJECT}/file`].map((name) => [`${BEHIND}/${name}`, "precious"]),
);

const parentOf = (path: string): string => path.replace(/\/[^/]+$/, "");
export const FOLDERS = [parentOf(STAGING), STAGING, parentOf(RECORD), parentOf(STREAM), parentOf(DELIVERY)];
export const NAMES = [...FOLDERS, `${STAGING}/${DEAD}`, parentOf(ASIDE), ASIDE, DELIVERY, RECORD, RECORD_LOCK, STREAM];

function linkAt(path: string, isFile = false): Record<string, StartFile> {
  return { [path]: { symlink: `${"../".repeat(path.split("/").length - 1)}${BEHIND}${isFile ? "/file" : ""}` } };
}

/** A repository for each name, with a link under it. */
export const PLANTED: Record<string, StartFile> = Object.fromEntries([
  ...Object.entries(BEHIND_FILES),
  ...NAMES.flatMap((name, index) =>
    Object.entries({
      ...setFiles(`repo${index}/${SUBJECT}`, "new"),
      ...linkAt(`repo${index}/${name}`, [RECORD, RECORD_LOCK, STREAM].includes(name)),
    }),
  ),
]);

export const LENT = "lent";
const spareFor = (name: string): string => `${LENT}/${name}-link`;

/** A repository in use, with a link at hand beside each of the gate's folders. */
export const LENT_FILES: Record<string, StartFile> = {
  ...BEHIND_FILES,
  ...setFiles(`${LENT}/${SUBJECT}`, "new", true),
  [`${LENT}/${DELIVERY}/${BUNDLE}`]: "",
  ...Object.fromEntries(FOLDERS.map((name) => [`${LENT}/${name}/`, ""])),
  ...Object.fromEntries(FOLDERS.flatMap((name) => Object.entries(linkAt(spareFor(name))))),
};

/** As Linux stores an ACL that shuts the user 1500 out of what all others may read. */
const denying = (bits: number): Buffer =>
  Buffer.from(
    `0200000001000${bits | 2}00ffffffff02000000dc050000${["04", "10", "20"].map((tag) => `${tag}000${bits}00ffffffff`).join("")}`,
    "hex",
  );
const WITH_ACL = [
  ["todo.txt", "read", 4],
  ["site", "folder", 5],
] as const;

export function* lend(root: string): Op<void> {
  for (const name of ["", ...FOLDERS, SUBJECT]) {
    const fd = yield* sys.open(`${root}/${LENT}${name && "/"}${name}`, "folder");
    yield* closing(fd, name, sys.fchown(fd, USER, USER));
  }
  for (const [name, how, bits] of WITH_ACL) {
    const fd = yield* sys.open(`${root}/${LENT}/${SUBJECT}/${name}`, how);
    yield* closing(fd, name, sys.fsetxattr(fd, ACL, denying(bits)));
  }
}

/** Either step may be refused. What counts is what lies behind the links. */
export function* visit(repo: string): Op<void> {
  const folder = `${repo}/${SUBJECT}`;
  yield* asUser(0, bestEffort(callsOf(repo, {}).claim(folder, CALLER)));
  yield* asUser(0, bestEffort(publish(repo, {}, folder, { ...CALLER, repo })));
}

export function swap(root: string, name: string): Op<void> {
  return asUser(USER, sys.exchange(`${root}/${LENT}/${name}`, `${root}/${spareFor(name)}`));
}

/** Whether root's copy of the user's folder is that user's, with the ACLs of its source. */
export function* copiesAccess(root: string): Op<boolean> {
  const repo = `${root}/${LENT}`;
  const from = `${repo}/${SUBJECT}`;
  yield* asUser(0, publish(repo, {}, from, { ...CALLER, repo, from }));
  for (const [name, , bits] of WITH_ACL) {
    const acl = yield* sys.getxattr(`${repo}/${DELIVERY}/${name}`, ACL, "ENODATA");
    if (acl === "ENODATA" || !denying(bits).equals(acl)) return false;
  }
  return (yield* sys.stat(`${repo}/${DELIVERY}`)).uid === USER;
}

export function harmBehindLinks(view: View): Breach | null {
  const files = [...view.snapshot()].filter(([path]) => path.startsWith(`${BEHIND}/`));
  const isForeign = ([path]: [string, unknown]): boolean =>
    !Object.keys(BEHIND_FILES).some((name) => `${name}/`.startsWith(`${path}/`));
  const texts = Object.fromEntries(Object.keys(BEHIND_FILES).map((path) => [path, view.text(path)]));
  const isWhole = files.length === 0 || (isDeepStrictEqual(texts, BEHIND_FILES) && !files.some(isForeign));
  return isWhole ? null : { invariant: "GATE-18", detail: "what lies behind a link has changed" };
}
