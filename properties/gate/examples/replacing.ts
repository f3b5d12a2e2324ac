/** The staging folder and the commit: what they leave, and the syncs that POSIX asks for beyond the simulated disk. */
import { basename, dirname } from "node:path";
import { removeTree } from "../../../impl/gate/tree.js";
import * as sys from "../../../impl/sys/calls.js";
import { BUNDLE } from "../../../spec/gate/terms.js";
import type { Op } from "../../../spec/syscalls.js";
import { answering, failing, failingAfter, interrupted, put, whileLocked } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, fails, gives, holds, lists, makes, makesExactly } from "../../examples/expect.js";
import { ASIDE, ASIDE_LOCK, bundleText, DELIVERY, NEIGHBOUR, OLD, setFiles, STAGING, SUBJECT } from "../files.js";
import { DELIVERED, publish, readDelivery, READY } from "./calls.js";

const [LIVE, DEAD] = ["a".repeat(16), "b".repeat(16)];
const SYNCS = { deliveries: "fsync /delivery", staging: `fsync ${STAGING}`, aside: `fsync ${dirname(ASIDE)}` };
const COMMIT = `rename → *${DELIVERY}`;
const SET_ASIDE = { ...READY, ...setFiles(ASIDE, OLD), [ASIDE_LOCK]: "", "delivery/": "" };

const delivers = (root: string, bundle: string): Op<void> => holds(`${root}/${DELIVERY}/${BUNDLE}`, bundleText(bundle));
const hasNothingAside = (root: string): Op<void> => lists(dirname(`${root}/${ASIDE}`), [basename(ASIDE_LOCK)]);

export const replacements: Examples = {
  "a first delivery, and a second": {
    invariant: "GATE-9",
    files: READY,
    *run(root) {
      yield* fails(failing(publish(root), `mkdir ${STAGING}`), "io", /EIO/);
      yield* fails(failing(publish(root), `mkdir ${STAGING}/*`), "io", /EIO/);
      yield* fails(failing(publish(root), COMMIT, "EXDEV"), "unsupported", /cannot be moved/);
      yield* makes(
        publish(root),
        "fsync bundle",
        `fsync ${STAGING}/*`,
        `fsync ${root}`,
        COMMIT,
        SYNCS.deliveries,
        SYNCS.staging,
      );
      yield* fails(failing(publish(root), "exchange", "EXDEV"), "unsupported", /cannot be moved/);
      yield* makes(publish(root), "exchange", SYNCS.deliveries, SYNCS.staging, "unlink");
      yield* lists(`${root}/${STAGING}`, []);
    },
  },
  "another root delivers first": {
    invariant: "GATE-4",
    files: READY,
    *run(root) {
      function* rival(): Op<void> {
        yield* sys.mkdir(`${root}/${DELIVERY}`, 0o755);
        yield* put(`${root}/${DELIVERY}/theirs`, "");
      }
      yield* gives(interrupted(publish(root), COMMIT, rival()), { guard: "one-step" });
      yield* delivers(root, "new");
    },
  },
  "the folders of a live publisher and a dead one": {
    invariant: "GATE-10",
    files: { ...DELIVERED, [`${STAGING}/${LIVE}/`]: "", [`${STAGING}/${DEAD}/a/b`]: "", [`${STAGING}/other/`]: "" },
    *run(root) {
      const beside = (op: Op<unknown>): Op<unknown> => whileLocked(`${root}/${STAGING}/${LIVE}`, "folder", op);
      yield* beside(failing(publish(root), SYNCS.deliveries));
      yield* holds(`${root}/${STAGING}/${DEAD}/a/b`, "");
      yield* beside(makes(publish(root), SYNCS.deliveries, `unlink ${DEAD}/a/b`, "exchange"));
      yield* lists(`${root}/${STAGING}`, [LIVE, "other"]);
      yield* removeTree(`${root}/${STAGING}/${DEAD}`);
    },
  },
  "a rival's clean-up takes the new folder": {
    invariant: "GATE-10",
    files: DELIVERED,
    *run(root) {
      function* emptying(): Op<void> {
        for (const name of yield* sys.readdir(`${root}/${STAGING}`)) yield* sys.rmdir(`${root}/${STAGING}/${name}`);
      }
      for (const call of [`open ${STAGING}/*`, "flock"]) {
        yield* gives(interrupted(publish(root), call, emptying()), { published: true });
      }
      yield* makesExactly(2, `mkdir ${STAGING}/*`, answering(publish(root), "flock", false));
    },
  },
  "two renames": {
    invariant: "GATE-12",
    lacks: ["exchange"],
    files: DELIVERED,
    *run(root) {
      const setAside = `rename → *${ASIDE}`;
      yield* fails(failing(publish(root), setAside, "EXDEV"), "unsupported", /cannot be moved/);
      yield* fails(failing(publish(root), setAside), "io");
      yield* makes(fails(failing(publish(root), COMMIT), "io"), COMMIT, SYNCS.deliveries, SYNCS.aside);
      yield* delivers(root, OLD);
      yield* makes(
        gives(publish(root), { guard: "two-renames" }),
        ...[`fsync ${dirname(STAGING)}`, SYNCS.aside, setAside, COMMIT, SYNCS.deliveries, SYNCS.staging],
        ...[SYNCS.deliveries, `rename ${ASIDE} → *`, SYNCS.staging, SYNCS.aside, "unlink"],
      );
      yield* lists(`${root}/${STAGING}`, [basename(dirname(ASIDE))]);
      yield* hasNothingAside(root);
      yield* removeTree(`${root}/${DELIVERY}`);
      yield* avoids(`rename ${ASIDE} → *`, fails(failing(publish(root), COMMIT), "io"));
      yield* avoids(`rename ${ASIDE} → *`, gives(publish(root), { guard: "one-step" }));
    },
  },
  "a delivery that a live publisher has set aside": {
    invariant: "GATE-12",
    files: { ...SET_ASIDE, ...setFiles(NEIGHBOUR, "theirs") },
    *run(root) {
      yield* whileLocked(`${root}/${ASIDE_LOCK}`, "read", publish(root, {}, NEIGHBOUR));
      yield* holds(`${root}/${ASIDE}/${BUNDLE}`, bundleText(OLD));
      yield* makes(gives(readDelivery(root), {}), `flock ${ASIDE_LOCK}`, `read ${ASIDE}/${BUNDLE}`);
      yield* publish(root, {}, NEIGHBOUR);
      yield* delivers(root, OLD);
    },
  },
  "a delivery is set aside after the clean-up has looked": {
    invariant: "GATE-12",
    files: SET_ASIDE,
    *run(root) {
      const late = (): Op<unknown> => answering(publish(root), `readdir ${STAGING}`, []);
      yield* fails(failing(late(), `rename ${ASIDE} → *`), "io");
      yield* gives(late(), { guard: "two-renames" });
      yield* delivers(root, "new");
      yield* hasNothingAside(root);
    },
  },
  "a leftover that cannot be removed, found under the lock": {
    invariant: "GATE-12",
    lacks: ["exchange"],
    files: { ...SET_ASIDE, ...setFiles(DELIVERY, OLD) },
    *run(root) {
      const late = (): Op<unknown> => answering(publish(root), `readdir ${STAGING}`, []);
      const moveAway = `rename ${ASIDE} → *`;
      yield* fails(failing(late(), moveAway), "io", /EIO/);
      for (const call of [SYNCS.staging, "unlink", "rmdir"]) {
        yield* fails(failingAfter(late(), moveAway, call), "io", /EIO/);
        yield* sys.mkdir(`${root}/${ASIDE}`, 0o755);
        yield* put(`${root}/${ASIDE}/${BUNDLE}`, "");
      }
    },
  },
  "a tree that cannot be removed": {
    invariant: "GATE-10",
    files: { "tree/inner/file": "" },
    *run(root) {
      yield* fails(failing(removeTree(`${root}/tree`), "unlink file"), "io", /EIO/);
      yield* avoids("readdir file", fails(failing(removeTree(`${root}/tree`), "unlink file", "EPERM"), "io"));
      yield* removeTree(`${root}/none`);
    },
  },
  "a publisher died after its second rename": {
    invariant: "GATE-4",
    files: { ...SET_ASIDE, ...setFiles(DELIVERY, "new"), ...setFiles(NEIGHBOUR, "theirs") },
    *run(root) {
      yield* failing(publish(root, {}, NEIGHBOUR), SYNCS.deliveries);
      yield* holds(`${root}/${ASIDE}/${BUNDLE}`, bundleText(OLD));
      // It seemed to be missing, and was there by the time of the rename.
      const settling = makes(publish(root, {}, NEIGHBOUR), COMMIT, SYNCS.deliveries, `rename ${ASIDE} → *`);
      const overtaken = failing(settling, `stat ${DELIVERY}`, "ENOENT");
      yield* failing(overtaken, `lstat ${DELIVERY}`, "ENOENT");
      yield* hasNothingAside(root);
      yield* delivers(root, "new");
    },
  },
  "on Windows, a subject in another case, and one with no legal name": {
    invariant: "GATE-6",
    disk: "windows",
    files: DELIVERED,
    *run(root) {
      yield* gives(readDelivery(root, SUBJECT.toUpperCase()), null);
      yield* avoids("open", fails(readDelivery(root, "a:b"), "bad-input", /this system/));
      yield* fails(publish(root, {}, "con"), "bad-input", /this system/);
    },
  },
};
