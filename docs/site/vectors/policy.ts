import { basename } from "node:path";
import { beside, sha256 } from "../../../impl/durable/names.js";
import * as policy from "../../../impl/policy/index.js";
import { stateOf } from "../../../impl/policy/resolve.js";
import { EMPTY_LEDGER } from "../../../impl/policy/store/ledger.js";
import { BLANK_AGE_MS } from "../../../spec/policy/limits.js";
import { bytes, FOLDER, ROOT, type Changes, type Files } from "./folder.js";
import { textAt, variations, withFields, without, type Script, type Step } from "./script.js";

interface Given extends policy.RemoveOptions, policy.FlagsOptions {
  readonly policy: string;
  readonly home: string;
}

/** The library takes the home folder from the environment, and it decides what counts as a project. */
const atHome =
  (run: (file: string, options: Given) => object) =>
  (given: Given): object => {
    const { env } = process;
    process.env = { HOME: given.home, PATH: env["PATH"] };
    try {
      return run(given.policy, given);
    } finally {
      process.env = env;
    }
  };

const [POLICY, FILE] = ["policy.json", "é.json"];
const [STUB, JOURNAL, NOTE] = [".holdfast.é.json.ledger", ".holdfast.é.json.journal", ".holdfast.é.json.install"];
const [LEDGER, MANIFEST] = [".holdfast.é.json.kept/ledger", "state/ownership.json"];

const own = (key: string, value: unknown): object => ({ path: [key], policy: "own", value });
const policyOf = (fields: object): Changes => ({ [POLICY]: JSON.stringify({ owner: "acme", ...fields }) });
const HOOK = { id: "lint", event: "Stop", command: "acme lint", timeout: 5 };
const EVERY_KIND = [
  own("mode", "strict"),
  { path: ["theme"], policy: "seed", value: "dark" },
  { path: ["plugins"], policy: "own-subset", items: ["acme"] },
  { path: ["hooks"], policy: "own-subset", hooks: [HOOK] },
];

const on = (operation: string, args: object = {}, laterMs?: number): Step => [
  operation,
  { target: `${ROOT}/${FILE}`, ...args },
  laterMs,
];
const [STATUS, ASSERT, REMOVE] = [on("status"), on("assert"), on("remove")];
const saved =
  (from: string, to: string) =>
  (files: Files): Changes => ({ [FILE]: textAt(files, FILE).replace(from, to) });

export const script: Script = {
  isCommand: false,
  common: { policy: `${ROOT}/${POLICY}`, state: `${ROOT}/state`, home: ROOT },
  operations: {
    status: atHome(policy.statusSync),
    assert: atHome(policy.assertSync),
    restore: atHome(policy.restoreSync),
    remove: atHome(policy.removeSync),
    flags: atHome(policy.flagsSync),
  },
  isRefusal: (operation, { ok, pending }) => operation !== "status" && (ok === false || pending !== null),
  essence(answer) {
    const sentences = ["refusals", "error", "warnings", "notices", "detail", ...(answer["pending"] ? ["pending"] : [])];
    return without(answer, ...sentences, "verb", "settings_path", "runtime", "where", "manifest", "targets");
  },
  json: ["(^|/)\\.holdfast\\.", "^state/"],
  ignored: [],
  ids: ["settings.json", ".bashrc", "acme.", "a b", "é😀", "x".repeat(200), "x".repeat(201)],
  namesOf: (id) => ({
    stub: basename(beside(`/${id}`, "ledger")),
    state: basename(stateOf({ owner: id }, { verb: "status", policy: "", cwd: "/", env: { HOME: "/" } })),
  }),
  scenes: [
    { name: "no file", edits: policyOf({ surfaces: [own("mode", "strict")] }), probes: [STATUS, ASSERT, REMOVE] },
    { name: "a file that we made", from: "no file", steps: [ASSERT], probes: [REMOVE, on("remove", { purge: true })] },
    { name: "a file", from: "no file", edits: { [FILE]: '{\n  // Mine.\n  "mode": "lax"\n}\n' }, probes: [ASSERT] },
    { name: "asserted", from: "a file", steps: [ASSERT], probes: [STATUS, ASSERT, REMOVE] },
    { name: "a policy of every kind", from: "a file", edits: policyOf({ surfaces: EVERY_KIND }), probes: [ASSERT] },
    { name: "every kind, asserted", from: "a policy of every kind", steps: [ASSERT], probes: [REMOVE] },
    {
      name: "a seed that was changed",
      from: "every kind, asserted",
      edits: saved("dark", "light"),
      probes: [ASSERT, on("restore")],
    },
    ...variations("asserted", [STATUS, ASSERT], {
      "a value that was changed": saved("strict", "odd"),
      "a newer policy": policyOf({ surfaces: [own("level", 2)] }),
      "a rival's policy": policyOf({ owner: "rival", surfaces: [own("mode", "loose")] }),
      "a torn ledger": (files) => ({ [LEDGER]: textAt(files, LEDGER).slice(0, 20) }),
      "a newer ledger": { [LEDGER]: '{"version":4}' },
      "a damaged journal": { [JOURNAL]: '{"change":{}}' },
      "a newer note": { [NOTE]: '{"version":2}' },
      "a torn manifest": { [MANIFEST]: "{" },
      "a newer manifest": withFields(MANIFEST, { version: 2 }),
    }),
    ...variations("asserted", [REMOVE], {
      "no stub": { [STUB]: null },
      "a ledger of version 2, in the stub's place": (files) => ({
        [STUB]: textAt(files, LEDGER).replace('"version":3', '"version":2'),
        [LEDGER]: null,
      }),
    }),
    ...variations("a file", [ASSERT], {
      "a journal of an earlier release": (files) => ({
        ".holdfast.é.json.merged": "{}",
        [JOURNAL]: JSON.stringify({
          ...EMPTY_LEDGER,
          change: { base: sha256(textAt(files, FILE)), next: sha256("{}") },
        }),
      }),
    }),
    ...variations("no file", [ASSERT], {
      "a torn file": { [FILE]: '{"mode":' },
      "a file that is a list": { [FILE]: "[]" },
      "a file that is not UTF-8": { [FILE]: bytes([0xff]) },
      "a folder for the file": { [FILE]: FOLDER },
      "a policy with an unknown field": policyOf({ surfaces: [], colour: 1 }),
    }),
    { name: "an empty file", from: "no file", edits: { [FILE]: "" }, probes: [ASSERT, on("assert", {}, BLANK_AGE_MS)] },
    {
      name: "flags",
      edits: policyOf({ surfaces: [], flags: { gate: ["warn", "block"] } }),
      probes: [{}, { gate: "Warn" }, { gate: "never" }].map((set): Step => ["flags", { set }]),
    },
    { name: "a flag that is set", from: "flags", steps: [["flags", { set: { gate: "warn" } }]], probes: [["flags"]] },
    {
      name: "two files",
      edits: {
        ...policyOf({
          targets: [
            { file: "~/a.toml", surfaces: [own("mode", "strict")] },
            { file: "~/b.sh", surfaces: [{ policy: "block", id: "path", text: "export ACME=1" }] },
          ],
        }),
        "a.toml": "# Mine.\nlevel = 1\n",
        "b.sh": "echo hello\n",
      },
      probes: [["assert"]],
    },
    ...variations("two files", [["assert"]], { "two files, one of them torn": { "a.toml": "level =" } }),
  ],
  kills: [
    { from: "a file", step: ASSERT, isCoarse: true, probes: [STATUS, ASSERT] },
    { from: "two files", step: ["assert"], isCoarse: true, probes: [["status"], ["assert"]] },
  ],
};
