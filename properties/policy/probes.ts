/** Merges that the model leaves out, or that the sweep would take too long over. Each of their calls is made to fail. */
import type { Probe } from "../../fuzz/suite/suite.js";
import { readFile } from "../../impl/durable/read.js";
import { stageAt } from "../../impl/durable/write.js";
import type { Installer, Policy, RemoveOptions, Surface } from "../../impl/policy/index.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit, bestEffort } from "../../impl/sys/errors.js";
import { Failure, type Call, type Op } from "../../spec/syscalls.js";
import { pretend, tamper } from "../tamper.js";
import { atHome, callsOf, logOf, resultOf } from "./perform.js";

type Act = (root: string) => Op<unknown>;

const [FIRST, SECOND] = ["one/a.json", "two/b.json"];
const [THEIRS, SAVED] = ['{"deny": ["s"]}', '{"deny": ["saved"]}'];
const ONE_FILE = { [FIRST]: THEIRS };
const TWO_FILES = { ...ONE_FILE, [SECOND]: THEIRS };
const TARGETS = /\/[ab]\.json$/;

const ITEM: Surface = { path: ["deny"], policy: "own-subset", items: ["x"] };
const ENTRY: Surface = { path: ["server"], policy: "entry", value: { k: 1 } };
const OWN: Surface = { path: ["mode"], policy: "own", value: "ours" };
const policyOf = (owner: string, ...surfaces: Surface[]): Policy => ({ owner, surfaces });
const installerOf = (...files: string[]): Installer => ({
  owner: "acme",
  targets: files.map((file) => ({ file, surfaces: [ITEM] })),
});

function* textsOf(paths: readonly string[]): Op<string[]> {
  const texts: string[] = [];
  for (const path of paths) texts.push(Buffer.from((yield* readFile(path, 1024))?.bytes ?? []).toString());
  return texts;
}

/** It gives its report in short, and what the copies and conflict files which that names hold. */
const merging = (policy: Policy | Installer, { remove, ...more }: RemoveOptions & { remove?: true } = {}): Act =>
  function* (root) {
    const options = {
      ...more,
      target: "targets" in policy ? undefined : `${root}/${FIRST}`,
      state: `${root}/${policy.owner}`,
    };
    const report = yield* atHome(root, callsOf(root, { sync: true })[remove ? "remove" : "assert"](policy, options));
    const named = [...report.conflicts, ...report.actions.flatMap(({ copy }) => copy ?? [])];
    return [resultOf(report), yield* afterCommit(textsOf(named))];
  };

const saving = (file: string, text: string): Act =>
  function* (root) {
    yield* stageAt(`${root}/${file}~`, Buffer.from(text));
    yield* sys.rename(`${root}/${file}~`, `${root}/${file}`);
  };

const inTurn = (...acts: Act[]): Act =>
  function* (root) {
    for (const act of acts) yield* act(root);
  };

/** From the first call that fits, `act` can only close what it has open, as if it had been killed. */
const dyingAt =
  (fits: (call: Call, pathOf: (fd: number) => string) => boolean, act: Act): Act =>
  (root) => {
    let isDead = false;
    return bestEffort(
      tamper(act(root), (call, pathOf) =>
        (isDead ||= fits(call, pathOf)) && call.name !== "close" ? pretend(new Failure("EIO")) : undefined,
      ),
    );
  };

/** An editor saves one of `texts` before each of the first exchanges. */
const overtaken =
  (act: Act, ...texts: string[]): Act =>
  (root) => {
    const left = [...texts];
    function* afterSave(call: Call, text: string): Op<unknown> {
      yield* saving(FIRST, text)(root);
      return yield call;
    }
    return tamper(act(root), (call) => {
      const text = call.name === "exchange" ? left.shift() : undefined;
      return text === undefined ? undefined : afterSave(call, text);
    });
  };

const assert = merging(policyOf("acme", ITEM));
const install = merging(installerOf(FIRST, SECOND));

/** A merge that fails may still have finished the other's install, so the files are in its result, and not `kept`. */
const finishing = (saved: string): Probe => ({
  invariant: "POLICY-11",
  files: TWO_FILES,
  setup: inTurn(
    dyingAt(({ name }) => name === "exchange", install),
    saving(SECOND, saved),
  ),
  *run(root) {
    return [yield* merging(policyOf("beta"))(root), yield* textsOf([`${root}/${FIRST}`, `${root}/${SECOND}`])];
  },
});

export const probes: Readonly<Record<string, Probe>> = {
  "a first install": { invariant: "POLICY-11", run: merging(installerOf(FIRST, "two/a.json")), kept: TARGETS },
  "an install with one file to change": {
    invariant: "POLICY-11",
    files: TWO_FILES,
    setup: inTurn(install, saving(FIRST, THEIRS)),
    run: install,
    kept: TARGETS,
  },
  "finishing an install after a save": finishing(SAVED),
  "finishing an install with a broken file": finishing("{"),
  "a claim": {
    invariant: "POLICY-5",
    files: { [FIRST]: '{"deny": ["x"]}' },
    run: merging(policyOf("acme", ITEM), { claim: true }),
    kept: /\/a\.json$|\.ledger$/,
  },
  "a removal that keeps a copy": {
    invariant: "POLICY-2",
    files: ONE_FILE,
    setup: inTurn(merging(policyOf("acme", ENTRY)), saving(FIRST, '{"server": {"k": 1, "mine": "é"}}')),
    run: merging(policyOf("acme", ENTRY), { remove: true }),
    kept: TARGETS,
  },
  "a removal that puts a value back": {
    invariant: "POLICY-6",
    files: { [FIRST]: '{"mode": "theirs"}' },
    setup: merging(policyOf("acme", OWN)),
    run: merging(policyOf("acme", OWN), { remove: true }),
    kept: TARGETS,
  },
  "a purge of a file that we made": {
    invariant: "POLICY-6",
    setup: assert,
    run: merging(policyOf("acme", ITEM), { remove: true, purge: true }),
    kept: TARGETS,
  },
  "completing the audit log": {
    invariant: "POLICY-3",
    files: ONE_FILE,
    setup: dyingAt((call, pathOf) => call.name === "fsync" && pathOf(call.fd).endsWith(logOf("acme")), assert),
    run: assert,
    kept: /\/a\.json$|\/harness-mutations\.jsonl$/,
  },
  "setting a flag": {
    invariant: "POLICY-5",
    files: { ".git/HEAD": "", "acme/config.json": '{"hooks": {"mode": "slow"}, "theirs": 1}' },
    *run(root) {
      const policy: Policy = { ...policyOf("acme", ITEM), flags: { quiet: "boolean", mode: ["slow", "fast"] } };
      const options = { state: `${root}/acme`, set: { quiet: true } };
      return (yield* atHome(root, callsOf(root, { sync: true }).flags(policy, options))).flags;
    },
    kept: /\/config\.json$/,
  },
  "a merge between two saves": { invariant: "POLICY-2", files: ONE_FILE, run: overtaken(assert, SAVED, THEIRS) },
};
