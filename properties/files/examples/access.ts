/** Who may read a replaced file. Owners, modes and ACLs are simulated, so that any user can run the check. */
import type { FileOptions } from "../../../impl/files/requests.js";
import { Failure, type Call, type Op, type Stat } from "../../../spec/syscalls.js";
import { failing } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, makes } from "../../examples/expect.js";
import { pretend, tamper } from "../../tamper.js";
import { replying } from "../systems.js";
import { save, update, USED, write } from "./support.js";

interface Access {
  uid: number;
  gid: number;
  mode: number;
  /** The permissions of the owner, one named user, the group, the mask and others, such as `64040`. */
  acl: string | null;
}

interface Situation extends Partial<Access> {
  /** What the writer may give away. The default is everything. */
  readonly may?: "group" | "nothing";
  readonly lacks?: "addon" | "loaded addon" | "removal" | "chmod" | "permissions";
}

const WRITER = { uid: 10, gid: 10 };
const STRANGER = { uid: 20, gid: 30 };
const FROM_FOLDER = "77777";
const SET_ID = 0o6000;
const TAGS = [0x01, 0x02, 0x04, 0x10, 0x20];
const [DENIED, LACKING] = [new Failure("EPERM"), new Failure("ENOSYS")];

const bytesOf = (acl: string): Uint8Array =>
  Buffer.from([2, 0, 0, 0, ...TAGS.flatMap((tag, index) => [tag, 0, Number(acl[index]), 0, 0, 0, 0, 0])]);
const aclOf = (bytes: Uint8Array): string => TAGS.map((_, index) => bytes[6 + 8 * index]).join("");

/** Answers a call that changes `file`, as Linux would. */
function change(file: Access, call: Call, { may, lacks }: Situation): Failure | undefined {
  if (call.name === "fchown") {
    if (may && (call.uid !== file.uid || (may === "nothing" && call.gid !== file.gid))) return DENIED;
    Object.assign(file, { uid: call.uid, gid: call.gid, mode: file.mode & ~SET_ID });
  } else if (call.name === "fchmod") {
    if (lacks === "chmod") return DENIED;
    file.mode = call.mode;
  } else if (lacks === "addon" || lacks === "removal") return LACKING;
  else file.acl = call.name === "fsetxattr" ? aclOf(call.bytes) : null;
  return undefined;
}

/** The access to the file `f` after `op`, and the mode with which a file was staged for it. */
function* accessAfter(op: Op<unknown>, situation: Situation): Op<Access & { staged?: number }> {
  const { lacks } = situation;
  const old: Access = { ...WRITER, mode: 0o644, acl: null, ...situation };
  let file: Access & { staged?: number } = old;
  const showing = (call: Call, { uid, gid, mode }: Access): Op<unknown> =>
    replying(call, (stat) => (stat instanceof Failure ? stat : { ...(stat as Stat), uid, gid, mode }));
  yield* tamper(op, (call, pathOf) => {
    switch (call.name) {
      case "can":
        return call.capability === "permissions" ? pretend(lacks !== "permissions") : undefined;
      case "lstat":
        return call.path.endsWith("/f") ? showing(call, old) : undefined;
      case "fstat":
        return showing(call, pathOf(call.fd).endsWith("/f") ? old : file);
      case "open":
        if (call.how === "create-new") {
          file = { ...WRITER, mode: call.mode & ~0o022, acl: FROM_FOLDER, staged: call.mode };
        }
        return undefined;
      case "write":
        file.mode &= ~SET_ID;
        return undefined;
      case "getxattr":
        if (lacks === "addon" || (lacks === "loaded addon" && call.ifCheap)) return pretend(LACKING);
        return pretend(old.acl ? bytesOf(old.acl) : new Failure("ENODATA"));
      case "fchown":
        return replying(call, () => change(file, call, situation));
      case "fchmod":
      case "fsetxattr":
      case "fremovexattr":
        return pretend(change(file, call, situation));
      default:
        return undefined;
    }
  });
  return file;
}

/** What the new file must have, or the code of the refusal. */
type Case = readonly [Situation, expected: Partial<Access & { staged: number }> | string, options?: FileOptions];

const CASES: readonly Case[] = [
  [{}, { ...WRITER, mode: 0o644, acl: null, staged: 0o644 }],
  [{ mode: 0o666 }, { mode: 0o666 }],
  [{ mode: 0o640 }, { mode: 0o640, acl: null, staged: 0o600 }],
  [{ mode: 0o4755 }, { mode: 0o4755 }],
  [{}, { mode: 0o600, staged: 0o600 }, { mode: 0o600 }],
  [{}, STRANGER, { chown: STRANGER }],
  [{ may: "group" }, "io", { chown: STRANGER }],
  [
    { ...STRANGER, mode: 0o6750 },
    { ...STRANGER, mode: 0o6750 },
  ],
  [
    { ...STRANGER, mode: 0o6750, may: "group" },
    { uid: WRITER.uid, gid: STRANGER.gid, mode: 0o750 },
  ],
  [{ uid: STRANGER.uid, mode: 0o640, may: "nothing" }, { mode: 0o640 }],
  [
    { ...STRANGER, mode: 0o665, may: "nothing" },
    { ...WRITER, mode: 0o644 },
  ],
  [
    { mode: 0o640, acl: "64040", lacks: "loaded addon" },
    { mode: 0o640, acl: "64040", staged: 0o600 },
  ],
  [
    { mode: 0o644, acl: "60444" },
    { mode: 0o644, acl: "60444", staged: 0o600 },
  ],
  [{ mode: 0o664, acl: "66664" }, { mode: 0o440, acl: "46640" }, { mode: 0o440 }],
  [
    { ...STRANGER, mode: 0o665, acl: "66665", may: "nothing" },
    { mode: 0o664, acl: "66464" },
  ],
  [{ mode: 0o640, lacks: "addon" }, "unsupported"],
  [{ lacks: "addon" }, "unsupported", { mode: 0o640 }],
  [{ lacks: "addon" }, { mode: 0o644 }],
  [{ mode: 0o600, lacks: "addon" }, { mode: 0o600 }],
  [{ mode: 0o640, lacks: "removal" }, "unsupported"],
  [{ mode: 0o666, lacks: "chmod" }, { mode: 0o644 }],
  [{ ...STRANGER, mode: 0o600, lacks: "permissions" }, { ...WRITER, mode: 0o644, acl: FROM_FOLDER }, { mode: 0o400 }],
];

const UNCHANGED_CASES: readonly Case[] = [
  [{}, { mode: 0o600 }, { mode: 0o600 }],
  [{ mode: 0o4755 }, { ...STRANGER, mode: 0o4755 }, { chown: STRANGER }],
  [{}, { gid: STRANGER.gid }, { chown: { ...WRITER, gid: STRANGER.gid } }],
  [{ may: "nothing" }, "io", { chown: STRANGER }],
  [{ lacks: "chmod" }, "unsupported", { mode: 0o600 }],
  [{ lacks: "permissions" }, { mode: 0o644 }, { mode: 0o600 }],
];

function* trying(cases: readonly Case[], change: (options?: FileOptions) => Op<unknown>): Op<void> {
  for (const [situation, expected, options] of cases) {
    const op = accessAfter(change(options), situation);
    if (typeof expected === "string") yield* fails(op, expected);
    else expect(`the access after ${JSON.stringify({ situation, options })}`, yield* op, expected);
  }
}

export const access: Examples = {
  "owners, modes and ACLs in a write": {
    invariant: "FILES-9",
    files: USED,
    *run(root) {
      yield* trying(CASES, (options) => write(`${root}/f`, "new", options));
      yield* trying([[{}, { ...STRANGER, mode: 0o644, acl: FROM_FOLDER }]], () =>
        write(`${root}/g`, "", { chown: STRANGER }),
      );
      yield* trying([[{}, { mode: 0o666 }]], () => write(`${root}/h`, "", { mode: 0o666 }));
      yield* trying([[{ lacks: "permissions" }, WRITER]], () => write(`${root}/i`, "", { chown: STRANGER }));
      yield* save(`${root}/f`, "");
      let loadsAddon = false;
      yield* tamper(write(`${root}/f`), (call) => void (loadsAddon ||= call.name === "getxattr" && !call.ifCheap));
      expect("whether a write of a file with the mode 644 loads the addon", loadsAddon, false);
      yield* avoids("fchown", avoids("fchmod", write(`${root}/f`)));
      // A writer who may not set the owner learns so before the content is written.
      yield* avoids("write", fails(failing(write(`${root}/f`, "new", { chown: STRANGER }), "fchown", "EPERM"), "io"));
      yield* makes(write(`${root}/f`, "new", { mode: 0o666 }), "write", "fchmod", "fsync .tmp-*");
      yield* fails(failing(write(`${root}/f`, "", { mode: 0o666 }), "fchmod"), "io");
    },
  },
  "owners, modes and ACLs in an update": {
    invariant: "FILES-9",
    files: USED,
    *run(root) {
      const path = `${root}/f`;
      yield* trying(CASES, (options) => update(path, "+", options));
      yield* trying(UNCHANGED_CASES, (options) => update(path, "", options));
      yield* save(path, "");
      yield* avoids("fchmod", update(path, ""));
      yield* avoids("fchmod", avoids("fsync", fails(update(path, "\uD800", { mode: 0o600 }), "bad-input")));
      yield* makes(update(path, "", { mode: 0o600 }), "fchmod f", "fsync f");
      yield* fails(failing(update(path, "", { mode: 0o640 }), "fsync f"), "unconfirmed");
    },
  },
};
