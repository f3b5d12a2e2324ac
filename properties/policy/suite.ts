import type { View } from "../../fuzz/disk/disk.js";
import type { Entry, Story } from "../../fuzz/suite/events.js";
import { defineSuite, type Breach, type Mismatch, type Start } from "../../fuzz/suite/suite.js";
import { model, NAMES, UNUSABLE, type Result, type State } from "../../model/policy.js";
import { laws } from "../../model/policy/laws.js";
import { policy } from "../../spec/policy.js";
import type { Call } from "../../spec/syscalls.js";
import { cutAfter, made, raced, spoiled } from "../stories.js";
import { contentOf, EXCLUDE, FILES, GUARDED, NO_MODES, TORN } from "./contents.js";
import { bind, operations, type Bound as Operation } from "./operations.js";
import { logOf, manifestOf, perform } from "./perform.js";
import { probes } from "./probes.js";
import { atEnd, checkSecrets } from "./records.js";
import { CLOSING, FIRST_RUN, starts, withoutEditor } from "./starts.js";
import { is, variants } from "./variants.js";

type Done = Readonly<Entry<Operation, Result>>;

const isInstall = ({ operation }: Done): boolean => operation.op === "merge" && operation.names.length > 1;
const isRemoval = ({ operation }: Done): boolean => "wanted" in operation && operation.wanted.length === 0;
const isBetas = ({ operation }: Done): boolean => "owner" in operation && operation.owner === "beta";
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
  if (mismatch.history.some(({ operation }) => "meets" in operation)) return "POLICY-2";
  if (raced(mismatch, (entry) => is("edit")(entry) || is("save")(entry), is("merge"))) return "POLICY-2";
  const alone = mismatch.faults.length === 0 && !raced(mismatch, is("merge"), is("merge"));
  const isExtended = mismatch.states.some(({ settings }) => /argument|field/.test(settings.file.live ?? ""));
  return alone && (isExtended || mismatch.history.some(isRemoval)) ? "POLICY-6" : "POLICY-4";
}

function watch(view: View): Breach | null {
  const torn = NAMES.find((name) => contentOf(view.text(FILES[name]) ?? "[]", name) === TORN);
  if (torn) return { invariant: "POLICY-1", detail: `${FILES[torn]} is torn` };
  const leak = view.text(GUARDED) === null ? null : checkSecrets(view);
  if (leak) return leak;
  if (view.text(FILES.settings) !== null || view.text(FIRST_RUN) !== null) return null;
  // The file may be absent only while it is ours, so no other name may hold the one that the operator began with.
  const isOperators = (content: string): boolean => content.includes(':s"') && !/:([a-z]|pre)\d+"/.test(content);
  const moved = [...view.snapshot().values()].some((entry) => entry.kind === "file" && isOperators(entry.content));
  return moved ? { invariant: "POLICY-1", detail: `${FILES.settings} is absent` } : null;
}

function onWindows(start: Start<State>, name: string): Start<State> | null {
  const moved = withoutEditor(start, name);
  return moved && { ...moved, files: { ...moved.files, [NO_MODES]: "" } };
}

const suite = defineSuite<State, Operation, Result>({
  spec: policy,
  model,
  starts,
  operations,
  bind,
  perform,
  closing: CLOSING,
  blame,
  isForeign: ({ op }) => op === "save" || op === "edit" || op === "extend",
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
      reached: some((entry) => isRemoval(entry) && changed(entry) && isBetas(entry)),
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
      reached: some((entry) => isBetas(entry) && !isInstall(entry) && made(entry, replaces(FILES.rules))),
    },
    "POLICY-12": {
      situation: "a merge met a ledger that was a link or a stranger's",
      reached: some((entry) => wasRefused(entry) && !made(entry, opens(FILES.settings))),
    },
    "POLICY-13": {
      situation: "the operator made the file private while its change was staged",
      reached: some((entry) => "isNarrowed" in entry.operation && changed(entry)),
    },
    "POLICY-14": {
      situation: "a writeAtomic overlapped a merge",
      reached: (story) => raced(story, is("write"), is("merge")),
    },
    "POLICY-15": {
      situation:
        "an upgrade dropped a file in a copied project, or an install left a file that another of its owner's uses",
      reached: some(
        (entry) => changed(entry) && ("inCopy" in entry.operation || (isRemoval(entry) && "scope" in entry.operation)),
      ),
    },
    "POLICY-16": {
      situation: "a merge in a git repository kept a secret that it overwrote",
      reached: some((entry) => changed(entry) && made(entry, opens(EXCLUDE))),
    },
  },
  variants,
  probes,
  runs: 40,
  actorLimit: 2,
  sweep: { look: "read" },
  platforms: { "no-addon": { adapt: withoutEditor }, windows: { adapt: onWindows } },
});

export default suite;
