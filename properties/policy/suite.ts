import type { View } from "../../fuzz/disk/disk.js";
import type { Entry, Story } from "../../fuzz/suite/events.js";
import { defineSuite, type Binding, type Breach, type Mismatch, type Start } from "../../fuzz/suite/suite.js";
import { contentFrom, model, NAMES, UNUSABLE, type Operation, type Result, type State } from "../../model/policy.js";
import { laws } from "../../model/policy/laws.js";
import { policy } from "../../spec/policy.js";
import type { Call } from "../../spec/syscalls.js";
import { cutAfter, made, raced, spoiled } from "../stories.js";
import { contentOf, FILES, GUARDED, NO_MODES, TORN } from "./contents.js";
import { logOf, manifestOf, perform } from "./perform.js";
import { probes } from "./probes.js";
import { atEnd, checkSecret } from "./records.js";
import { DELETION, FIRST_RUN, FORK, INSTALL_CRASHES, KEEPING, MERGES, starts, WRITE } from "./starts.js";
import { is, variants } from "./variants.js";

type Done = Readonly<Entry<Operation, Result>>;

const isInstall = ({ operation }: Done): boolean => operation.op === "merge" && operation.names.length > 1;
const isRemoval = ({ operation }: Done): boolean => "wanted" in operation && operation.wanted.length === 0;
const changed = ({ result }: Done): boolean => result !== undefined && "changed" in result && result.changed;
const wasRefused = ({ result }: Done): boolean => result !== undefined && "refused" in result;
const wasKilled = ({ ending }: Done): boolean => ending === "killed";
const replaces = (path: string) => (call: Call) => "to" in call && call.to.endsWith(`/${path}`);
const opens = (path: string) => (call: Call) => call.name === "open" && call.path.endsWith(`/${path}`);
const some = (fits: (entry: Done) => boolean) => (story: Story<Operation, Result>) => story.history.some(fits);

function blame(mismatch: Mismatch<State, Operation, Result>): string {
  if (mismatch.operation.op === "plan" && "content" in mismatch.result) return "POLICY-16";
  if (mismatch.history.some(({ operation }) => "scope" in operation)) return "POLICY-15";
  if (mismatch.states.some(({ isPlanted }) => isPlanted)) return "POLICY-12";
  if (raced(mismatch, is("write"), is("merge"))) return "POLICY-14";
  if (mismatch.states.some(({ settings }) => settings.file.live === UNUSABLE)) return "POLICY-7";
  if (mismatch.history.some((entry) => isInstall(entry) && entry.ending !== "returned")) return "POLICY-11";
  if (raced(mismatch, (entry) => is("edit")(entry) || is("save")(entry), is("merge"))) return "POLICY-2";
  const alone = mismatch.faults.length === 0 && !raced(mismatch, is("merge"), is("merge"));
  return alone && mismatch.history.some(isRemoval) ? "POLICY-6" : "POLICY-4";
}

function watch(view: View): Breach | null {
  const torn = NAMES.find((name) => contentOf(view.text(FILES[name]) ?? "[]", name) === TORN);
  if (torn) return { invariant: "POLICY-1", detail: `${FILES[torn]} is torn` };
  const leak = checkSecret(view);
  if (leak) return leak;
  if (view.text(FILES.settings) !== null || view.text(FIRST_RUN) !== null) return null;
  // The file may be absent only while it is ours, so no other name may hold the one that the operator began with.
  const isOperators = (content: string): boolean => content.includes(':s"') && !content.includes(':b1"');
  const moved = [...view.snapshot().values()].some((entry) => entry.kind === "file" && isOperators(entry.content));
  return moved ? { invariant: "POLICY-1", detail: `${FILES.settings} is absent` } : null;
}

const STATUS = { op: "plan", name: "settings", owner: "acme", wanted: ["x", "y"], asStatus: true } as const;

function bind(command: string, binding: Binding<Result>): Operation {
  const { label } = binding;
  if (command === "copy") return { op: command };
  if (command.endsWith("Copy")) return { ...bind(command.slice(0, -4), binding), inCopy: true } as Operation;
  const [, op, rules] = /^(read|edit|save|write)(Rules)?$/.exec(command) ?? [];
  const name = rules ? "rules" : "settings";
  if (op === "edit") return { op, name, label };
  if (op === "save" || op === "write") return { op, name, content: contentFrom(["s", label]) };
  if (op === "read") return { op, name };
  if (command === "status") return STATUS;
  return command === "plan" ? { op: command, name, owner: "acme", wanted: [] } : MERGES[command as keyof typeof MERGES];
}

/** Without an exchange, a save just before the rename is lost, as the specification says. So no editor runs there. */
const withoutEditor = (start: Start<State>): Start<State> => ({
  ...start,
  commands: (start.commands ?? ["assert"]).filter((one) => one !== "edit"),
});

/** The public functions run in a simulated Linux process, which does not retry as a process on Windows does. */
function onWindows(start: Start<State>): Start<State> {
  const plain = (commands: readonly string[]): string[] => commands.map((one) => one.replace(/(Sync|Async)$/, ""));
  const { commands = [], closing } = withoutEditor(start);
  const files = start.files && GUARDED in start.files && { ...start.files, [GUARDED]: NO_MODES };
  return { ...start, ...(files && { files }), commands: plain(commands), ...(closing && { closing: plain(closing) }) };
}

const suite = defineSuite<State, Operation, Result>({
  spec: policy,
  model,
  starts,
  commands: ["assert", "edit"],
  bind,
  perform,
  closing: ["read", "remove", "read"],
  blame,
  progress: "POLICY-8",
  durability: "POLICY-5",
  watch,
  atEnd,
  laws,
  witnesses: {
    "POLICY-1": {
      situation: "a merge's write was cut short",
      reached: some((entry) => is("merge")(entry) && spoiled(entry, "write")),
    },
    "POLICY-2": {
      situation: "a merge replaced the file again, since an editor had saved it",
      reached: some(
        (entry) => is("merge")(entry) && entry.calls.filter(({ call }) => replaces(FILES.settings)(call)).length > 1,
      ),
    },
    "POLICY-3": {
      situation: "a merge was killed after it had opened the audit log",
      reached: some((entry) => wasKilled(entry) && made(entry, opens(logOf("acme")))),
    },
    "POLICY-4": { situation: "two merges overlapped", reached: (story) => raced(story, is("merge"), is("merge")) },
    "POLICY-5": {
      situation: "the power was cut after a merge was acknowledged",
      reached: (story) => cutAfter(story, is("merge")),
    },
    "POLICY-6": {
      situation: "the last owner to leave removed an entry that another had added",
      reached: some((entry) => isRemoval(entry) && changed(entry) && entry.operation === MERGES.removeBeta),
    },
    "POLICY-7": {
      situation: "a merge met a half-written file",
      reached: some((entry) => wasRefused(entry) && made(entry, opens(FILES.settings))),
    },
    "POLICY-8": {
      situation: "a merge was killed after its first write, and before it had replaced the file",
      reached: some(
        (entry) =>
          is("merge")(entry) &&
          wasKilled(entry) &&
          made(entry, ({ name }) => name === "write") &&
          !made(entry, replaces(FILES.settings)),
      ),
    },
    "POLICY-9": {
      situation: "a merge that changed nothing brought the manifest up to date",
      reached: some(
        (entry) => entry.ending === "returned" && !changed(entry) && made(entry, replaces(manifestOf("acme"))),
      ),
    },
    "POLICY-10": { situation: "a change was logged", reached: some(changed) },
    "POLICY-11": {
      situation: "a merge of one file finished an install of two that had been killed",
      reached: some((entry) => entry.operation === MERGES.assertBeta && made(entry, replaces(FILES.rules))),
    },
    "POLICY-12": {
      situation: "a merge met a ledger that was a link or a stranger's",
      reached: some((entry) => wasRefused(entry) && !made(entry, opens(FILES.settings))),
    },
    "POLICY-13": {
      situation: "the operator made the file private while its change was staged",
      reached: some((entry) => entry.operation === MERGES.assertNarrowed && changed(entry)),
    },
    "POLICY-14": {
      situation: "a writeAtomic overlapped a merge",
      reached: (story) => raced(story, is("write"), is("merge")),
    },
    "POLICY-15": {
      situation:
        "an upgrade dropped a file in a copied project, or an install left a file that another of its owner's uses",
      reached: some(
        (entry) => changed(entry) && ("inCopy" in entry.operation || entry.operation === MERGES.removeScoped),
      ),
    },
    "POLICY-16": {
      situation: "a merge kept a secret that it overwrote",
      reached: some((entry) => made(entry, (call) => "to" in call && call.to.includes("/quotes-"))),
    },
  },
  variants,
  probes,
  runs: 60,
  actorLimit: 3,
  sweep: { rivals: ["edit", "assert", "assertBeta"], recovery: [] },
  platforms: { "no-addon": { adapt: withoutEditor }, windows: { adapt: onWindows } },
  races: [
    FORK,
    INSTALL_CRASHES,
    DELETION,
    WRITE,
    KEEPING,
    { ...KEEPING, kinds: ["kill", "error", "power-cut"], quick: false },
    {
      start: "two installs",
      actors: [["assertScoped"], ["remove"]],
      faults: 0,
      kinds: [],
      quick: true,
      preemptions: 1,
    },
    { start: "two installs", actors: [["assertScoped"], ["remove"]], faults: 1, kinds: ["kill"], quick: false },
    { start: "copied", actors: [["upgradeProjectCopy"]], faults: 1, kinds: ["kill"], quick: true },
    { start: "copied", actors: [["upgradeProjectCopy"]], faults: 1, kinds: ["error", "power-cut"], quick: false },
    { ...WRITE, start: "made", actors: [["remove"], ["write"]], quick: false },
    { ...WRITE, start: "present", quick: false, preemptions: 2 },
    { ...WRITE, start: "two files", actors: [["install"], ["writeRules"]], quick: false },
    {
      start: "editor open",
      actors: [["assert"], ["save"]],
      faults: 1,
      kinds: ["kill", "error", "power-cut"],
      quick: false,
    },
    { start: "editor open", actors: [["assert"], ["save", "save"]], faults: 1, kinds: ["kill"], quick: false },
    { start: "present", actors: [["assert"], ["edit"]], faults: 1, kinds: ["kill"], quick: false },
    { start: "absent", actors: [["assert"], ["edit"]], faults: 1, kinds: ["kill"], quick: false },
    { start: "installed", actors: [["remove"], ["assertBeta"]], faults: 1, kinds: ["kill", "error"], quick: false },
    { start: "installed", actors: [["remove"], ["save"]], faults: 1, kinds: ["power-cut"], quick: false },
    { start: "present", actors: [["assert", "remove"]], faults: 1, kinds: ["power-cut"], quick: false },
    {
      start: "no exchange",
      actors: [["assert", "remove"]],
      faults: 1,
      kinds: ["kill", "error", "power-cut"],
      quick: false,
    },
    {
      start: "present",
      actors: [["assert", "assert"]],
      faults: 2,
      kinds: ["kill", "error", "power-cut"],
      quick: false,
    },
    {
      start: "every kind",
      actors: [["assertKinds", "upgradeKinds"], ["assertKindsBeta"]],
      faults: 0,
      kinds: [],
      quick: true,
      preemptions: 1,
    },
    { start: "every kind", actors: [["assertKinds"]], faults: 1, kinds: ["kill"], quick: true },
    { start: "every kind", actors: [["assertKinds"], ["edit"]], faults: 0, kinds: [], quick: true, preemptions: 1 },
    { start: "installed", actors: [["remove"], ["plan"]], faults: 1, kinds: ["kill"], quick: false },
    { start: "made", actors: [["remove"], ["save"]], faults: 1, kinds: ["kill", "error", "power-cut"], quick: false },
    { start: "two files", actors: [["install"], ["saveRules"]], faults: 0, kinds: [], quick: true, preemptions: 1 },
    // With no bound on preemptions it has more states than a search may visit.
    {
      start: "two files",
      actors: [["install", "uninstall"], ["installBeta"]],
      faults: 0,
      kinds: [],
      quick: false,
      preemptions: 2,
    },
    {
      start: "two files",
      actors: [["install", "assertRulesBeta"]],
      faults: 2,
      kinds: ["kill", "power-cut"],
      quick: false,
    },
    { start: "two files", actors: [["install"], ["saveRules"]], faults: 1, kinds: ["kill", "error"], quick: false },
    { start: "public", actors: [["assertAsync"]], faults: 1, kinds: ["power-cut"], quick: true },
    { start: "public", actors: [["assertAsync", "removeSync"]], faults: 1, kinds: ["power-cut"], quick: false },
    { start: "public", actors: [["assertSync"], ["removeAsync"]], faults: 0, kinds: [], quick: false },
  ],
});

export default suite;
