/** What can be published, what is skipped or refused, and what a reader gets. */
import * as sys from "../../../impl/sys/calls.js";
import { BUNDLE, CHECKPOINT, DELIVERY_LIMIT_BYTES, DEPTH_LIMIT } from "../../../spec/gate/terms.js";
import type { Call, Op } from "../../../spec/syscalls.js";
import { amending, answering, chmod, failing, interrupted, replacing } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, hasMode, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import { pretend } from "../../tamper.js";
import { DELIVERY, RECORD, recordText, STAGING, SUBJECT } from "../files.js";
import { DELIVERED, publish, readDelivery, READY } from "./calls.js";

const publishFrom = (root: string, from: string): Op<unknown> => publish(root, { from: `${root}/${from}` });

const checkedWith = (root: string, answer: unknown): Op<unknown> =>
  replacing(publish(root, { check: () => answer as [] }), "invoke", (call) =>
    pretend((call as Call<"invoke">).callback()),
  );

/** The source belongs to another group, which we may give files to. */
function ofAnotherGroup(op: Op<unknown>, call: string): Op<unknown> {
  return answering(amending(op, call, { gid: 12_345 }), "fchown", undefined, Infinity);
}

export const sources: Examples = {
  "nothing to publish": {
    invariant: "GATE-11",
    files: { ...DELIVERED, "notes/todo.txt": "", "notes/.holdfast.x.lock": "", "build/empty/": "" },
    *run(root) {
      yield* gives(publish(root, {}, "notes"), { reason: "no-bundle", warnings: [/: "todo.txt"\. /] });
      yield* avoids("run", gives(publish(root, { repo: undefined }, "missing"), { reason: "no-bundle", warnings: [] }));
      yield* gives(publishFrom(root, "build"), { reason: "no-files", warnings: [/no files/] });
      yield* fails(publishFrom(root, "missing"), "bad-input", /does not exist/);
      yield* fails(publishFrom(root, "notes/todo.txt"), "bad-input", /not a folder/);
      yield* fails(publish(root, { repo: `${root}/missing` }), "bad-input", /root .* does not exist/);
    },
  },
  "a source that holds its delivery, or lies in it": {
    invariant: "GATE-6",
    files: { ...DELIVERED, [`${DELIVERY}/deep/down/page`]: "" },
    *run(root) {
      for (const from of [".", "delivery"]) yield* fails(publishFrom(root, from), "bad-input", /would be delivered/);
      yield* fails(publishFrom(root, `${DELIVERY}/deep/down`), "bad-input", /its own delivery/);
      // The search upwards ends at the repository, or at a folder that we may not look at.
      yield* makesExactly(1, "stat /..", publish(root));
      yield* gives(failing(publish(root), "stat /..", "EACCES"), { published: true });
    },
  },
  "a check of the caller's": {
    invariant: "GATE-5",
    files: { ...READY, [RECORD]: recordText({ holder: "bob", superseded: ["ann"], serial: 0 }) },
    *run(root) {
      yield* avoids("mkdir", fails(publish(root), "VERIFY_HOLD_NOT_FRESH_HOLDER"));
      // What is wrong with the source is told first.
      yield* fails(publishFrom(root, "."), "bad-input", /would be delivered/);
      yield* fails(checkedWith(root, ["wrong"]), "RECONCILE_PREFLIGHT_INVALID_SHAPE");
      yield* fails(checkedWith(root, false), "bad-input", /list of issues/);
      yield* fails(checkedWith(root, []), "VERIFY_HOLD_NOT_FRESH_HOLDER");
      yield* lists(`${root}/${STAGING}`, []);
    },
  },
  "a source that changes while it is published": {
    invariant: "GATE-5",
    files: { ...READY, "site/page": "longer than it was" },
    *run(root) {
      yield* makesExactly(1, `open ${SUBJECT}/${BUNDLE}`, publish(root));
      yield* avoids("fchmod", amending(publishFrom(root, "site"), "fstat site/page", { size: 1 }));
      yield* holds(`${root}/${DELIVERY}/page`, "longer than it was");
    },
  },
  "links, and names that cannot be copied": {
    invariant: "GATE-11",
    files: { "site/\ufffd": "", "site/in": { symlink: "\ufffd" }, "site/out": { symlink: "../secret" } },
    *run(root) {
      const site = (): Op<unknown> => publishFrom(root, "site");
      yield* fails(failing(site(), "lstat \ufffd", "ENOENT"), "bad-input", /not UTF-8/);
      yield* fails(failing(site(), "lstat site/in", "ENOENT"), "io");
      yield* fails(failing(site(), "symlink", "EPERM"), "unsupported", /put a copy/);
      yield* avoids("mkdir", fails(amending(site(), "lstat \ufffd", { kind: "other" }), "not-a-file"));
      yield* gives(site(), { files: ["in", "out", "\ufffd"], warnings: [/not published: "out"$/] });
      expect("what is read", Object.keys((yield* readDelivery(root)) ?? {}), ["\ufffd"]);
    },
  },
  "a source that only its group may read": {
    invariant: "GATE-11",
    files: { ...READY, "site/inner/page": "" },
    *run(root) {
      const site = (): Op<unknown> => publishFrom(root, "site");
      for (const folder of ["site", "site/inner"]) yield* chmod(`${root}/${folder}`, "folder", 0o770);
      yield* chmod(`${root}/site/inner/page`, "read", 0o660);
      for (const call of ["fchmod", "fchmod inner"]) yield* fails(failing(site(), call), "io");
      for (const call of ["mkdir inner", "getxattr inner"]) yield* fails(failing(site(), call), "io", /EIO/);
      // The top folder is shut before anything is copied into it.
      yield* makes(
        site(),
        `fchmod ${STAGING}/*`,
        "mkdir inner",
        "fsync page",
        "fsync inner",
        `fsync ${STAGING}/*`,
        "rename",
      );
      for (const folder of ["", "/inner"]) yield* hasMode(`${root}/${DELIVERY}${folder}`, 0o770);
      yield* hasMode(`${root}/${DELIVERY}/inner/page`, 0o660);
      yield* ofAnotherGroup(makes(site(), "fchown page"), "fstat site/inner/page");
      yield* ofAnotherGroup(avoids("fchown", publish(root)), `fstat ${SUBJECT}/${BUNDLE}`);
      yield* avoids("fchmod", answering(site(), "can permissions", false, Infinity));
    },
  },
  "a delivery at the limits": {
    invariant: "GATE-4",
    files: { [`${DELIVERY}/${"d/".repeat(DEPTH_LIMIT)}page`]: "" },
    *run(root) {
      yield* gives(readDelivery(root), {});
      yield* fails(amending(readDelivery(root), "lstat page", { size: DELIVERY_LIMIT_BYTES + 1 }), "too-large");
      yield* sys.mkdir(`${root}/${DELIVERY}/${"d/".repeat(DEPTH_LIMIT)}d`, 0o755);
      yield* fails(readDelivery(root), "too-large", /levels/);
    },
  },
  "a delivery that another program made": {
    invariant: "GATE-4",
    files: {
      ...READY,
      [`${DELIVERY}/${BUNDLE}`]: { symlink: `../../${SUBJECT}/${BUNDLE}` },
      [`${DELIVERY}/${CHECKPOINT}`]: { symlink: "nowhere" },
      [`delivery/companions/${CHECKPOINT}`]: "",
      "delivery/file": "",
    },
    *run(root) {
      expect("what is read", Object.keys((yield* readDelivery(root)) ?? {}), [BUNDLE]);
      for (const subject of ["companions", "file"]) yield* gives(readDelivery(root, subject), null);
      yield* fails(failing(readDelivery(root), "read"), "io");
      yield* fails(publish(root, { from: `${root}/${SUBJECT}` }, "file"), "not-a-file");
    },
  },
  "a delivery is replaced during a read": {
    invariant: "GATE-4",
    files: DELIVERED,
    *run(root) {
      // An error counts only if it is about the delivery that still stands.
      yield* gives(interrupted(failing(readDelivery(root), "read"), "fstat", publish(root)), {});
      yield* gives(failing(readDelivery(root), `open ${CHECKPOINT}`, "ENOENT"), { [CHECKPOINT]: {} });
      yield* makesExactly(2, `open ${DELIVERY}`, failing(readDelivery(root), `stat ${DELIVERY}`, "ENOENT"));
    },
  },
};
