/** The suite's repository, laid out and inspected without git, since every process counts against its time. */
import { hash } from "node:crypto";
import { dirname } from "node:path";
import { deflateSync } from "node:zlib";
import type { View } from "../../fuzz/disk/disk.js";
import type { Start, StartFile } from "../../fuzz/suite/suite.js";
import type { Mark } from "../../impl/hold/index.js";
import * as sys from "../../impl/sys/calls.js";
import type { Call, Op } from "../../spec/syscalls.js";
import type { State } from "./surroundings.js";

export const REPO = "repo.git";
export const AGENT = "a";
export const REF = `refs/litany/held/${AGENT}`;
export const FORMER_REF = `refs/lernie/held/${AGENT}`;
export const FORMER_LOOSE = `${REPO}/${FORMER_REF}`;
export const LOOSE = `${REPO}/${REF}`;
export const PACKED = `${REPO}/packed-refs`;
export const JOURNAL = `${REPO}/.holdfast.hold.lock`;
/** What planted links lead to. */
export const BEHIND = "behind";
/** The agent's transcript, with a line for each run too. */
export const LOG = "agent-transcript";
/** Whoever makes this folder begins the step. */
export const BEGUN = "begun";
/** Another git takes its lock by linking this file, so that it is one step. */
export const OTHER_GIT = "other-git";

/** Another agent, whose id starts as ours does, and whose mark names a call with the same id. */
export const NEIGHBOUR = `${AGENT}é`;
export const NEIGHBOUR_LOOSE = `${LOOSE}é`;

export const REASON = 'a "reason"\nin 日本語';
export const markOf = (call: string): Mark => ({ tool_use_id: call, tool: "bash", reason: REASON });

function objectOf(call: string): string {
  const blob = JSON.stringify(markOf(call));
  return `blob ${Buffer.byteLength(blob)}\0${blob}`;
}

export const oidOf = (call: string): string => hash("sha1", objectOf(call));
export const objectFile = (oid: string): string => `${REPO}/objects/${oid.slice(0, 2)}/${oid.slice(2)}`;
export const pointingTo = (call: string): string => `${oidOf(call)}\n`;
export const packing = (call: string): string => `${oidOf(call)} ${REF}\n`;
export const journalOf = (ref: string, said: string, to: string | null = null): string =>
  `${JSON.stringify({ version: 1, ref, to })}\n${said}`;

export const textOf = (bytes?: Uint8Array): string => new TextDecoder().decode(bytes);

export const deletes = (call: Call, ref: string): boolean =>
  call.name === "run" && textOf(call.program.stdin).includes(`delete ${ref} `);

/** The folders that hold a ref, from its own up to `refs`. */
export const foldersOf = (ref: string): string[] =>
  ref === "refs" ? [] : [`${REPO}/${dirname(ref)}`, ...foldersOf(dirname(ref))];

function* writeBlob(root: string, call: string): Op<void> {
  const path = `${root}/${objectFile(oidOf(call))}`;
  yield* sys.mkdir(dirname(path), 0o755, "EEXIST");
  const fd = yield* sys.create(path, "create-new", 0o444);
  yield* sys.write(fd, deflateSync(objectOf(call), { level: 0 }));
  yield* sys.close(fd);
}

/** A start with `files`, and a sound blob for each of `blobs`. */
export function repository(state: State, files: Record<string, StartFile>, blobs: readonly string[]): Start<State> {
  return {
    state,
    files: {
      [`${REPO}/HEAD`]: "ref: refs/heads/main\n",
      // Uncompressed objects have the same bytes under every zlib, and so the same traces.
      [`${REPO}/config`]: "[core]\nbare = true\nlooseCompression = 0\nhooksPath = hooks\n",
      [`${REPO}/objects/`]: "",
      [`${REPO}/refs/`]: "",
      ...(blobs.length > 0 || state.mark !== null ? { [`${BEGUN}/`]: "" } : {}),
      [LOG]: state.log.map((line) => `${line}\n`).join(""),
      ...files,
    },
    *setup(root) {
      for (const call of blobs) yield* writeBlob(root, call);
    },
  };
}

/** The object id that the agent's ref has. */
export const oidIn = (view: View): string | null =>
  (
    view.text(LOOSE) ??
    view.text(PACKED)?.match(new RegExp(`^\\w+(?= ${REF}$)`, "m"))?.[0] ??
    view.text(FORMER_LOOSE)
  )?.trim() ?? null;

/** A power cut may leave zeros in place of a line that was not yet synced. */
export const linesOf = (log: string | null): string[] => log?.replaceAll("\0", "").split("\n").slice(0, -1) ?? [];
