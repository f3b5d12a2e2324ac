import { isUtf8 } from "node:buffer";
import { Option, type Command } from "commander";
import { BUNDLE, FILE_LIMIT_BYTES, SKIPPED } from "../../../spec/gate/terms.js";
import { decodeJson, parseJson } from "../../durable/json.js";
import { absolute, inside } from "../../durable/names.js";
import { exists, readFile } from "../../durable/read.js";
import { inWords } from "../../gate/advice.js";
import * as gate from "../../gate/index.js";
import { subjectAt } from "../../gate/layout.js";
import { graceOf } from "../../gate/options.js";
import { displayName, oneLine } from "../../gate/text.js";
import { driveSync } from "../../runtime/entry.js";
import { printable } from "../../sys/terminal.js";
import { numberOption, print, verb, withLockTimeout, write, type CommonFlags } from "../command-line.js";

interface Flags extends CommonFlags, gate.ClaimOptions, gate.SupersedeOptions, gate.ClockOptions {
  readonly ttl?: number;
  readonly grace?: number;
  readonly throttle?: number;
  readonly assignee?: string;
  readonly provider?: string;
  readonly strict?: boolean;
  readonly advisory?: boolean;
  readonly repo?: string;
  /** Paths of JSON files. */
  readonly state?: string;
  readonly manifest?: string;
  readonly derived?: string;
}

const seconds = numberOption(0, false);

const OPTIONS = {
  ttl: ["--ttl <seconds>", "how long the lease lasts after each event (default: 1800, or inherited)", seconds],
  grace: ["--grace <seconds>", "how long the holder gets to show life (default: 60)", seconds],
  throttle: ["--throttle <seconds>", "record nothing if the last event is younger than this", seconds],
  branch: ["--branch <name>", "the branch that a successor is to resume"],
  human: ["--human <name>", "hold it for this person: it never lapses, and blocks every publish"],
  ifFree: ["--if-free", "also give way to an actor that is fresh but has no record"],
  from: ["--from <key>", "refuse unless this actor is the holder"],
  folder: ["--from <folder>", "publish this whole folder, in place of the subject's trust.bundle"],
  force: ["--force", "take the hold from whoever has it, at once; needs --reason"],
  reason: ["--reason <text>", "why, for the audit trail"],
  now: ["--now <time>", "judge as of this ISO 8601 time"],
  assignee: ["--assignee <name>", "whom an issue tracker names as assignee"],
  state: ["--state <file>", "the status that an issue tracker's provider computed, as JSON"],
  provider: ["--provider <name>", "who keeps assignments; any but local-file needs --state"],
  strict: ["--strict", "refuse when the hold cannot be judged, instead of warning"],
  advisory: ["--advisory", "with no stable identity, or no state for the provider, pass with a warning"],
  repo: ["--repo <folder>", "the folder that gets delivery/ (default: the git work tree around the subject)"],
  manifest: ["--manifest <file>", "a JSON list of the commands that CI runs"],
  derived: ["--derived <file>", "a JSON object that gives each claim's id its derived status"],
} as const;

/** Its shape is left for the library to check. */
function jsonIn<T>(given: string | undefined): T | undefined {
  if (given === undefined) return undefined;
  const path = absolute(given);
  const file = driveSync(readFile(path, FILE_LIMIT_BYTES));
  if (file === null) throw new gate.HoldfastError("bad-input", `${path} does not exist`, { path });
  return parseJson(path, decodeJson(path, file.bytes)) as T;
}

function optionsOf(flags: Flags): Omit<Flags, "manifest" | "derived"> & gate.PublishOptions & gate.HeartbeatOptions {
  return {
    ...flags,
    ttlSeconds: flags.ttl,
    graceSeconds: flags.grace,
    throttleSeconds: flags.throttle,
    precomputed: jsonIn(flags.state),
    manifest: jsonIn(flags.manifest),
    derived: jsonIn(flags.derived),
  };
}

/** On standard error even with `--json`, so that a CI log shows them. */
function warn(warnings: readonly string[]): void {
  for (const warning of warnings) write("stderr", `holdfast: WARNING: ${printable(warning)}\n`);
}

function printChange(flags: Flags, result: gate.ChangeResult, done: string): void {
  if (!result.ok) return print(flags, { json: result, text: `refused: ${result.message}`, refused: true });
  warn(result.warnings);
  const from = result.superseded === undefined ? "" : ` from ${displayName(result.superseded)}`;
  const branch = result.branch === undefined ? "" : `, on branch ${result.branch}`;
  const text = result.throttled ? "not recorded: the last event is recent enough" : done + from + branch;
  print(flags, { json: result, text });
}

type Add = (name: string, description: string, options: (keyof typeof OPTIONS)[], ...examples: string[]) => Command;

/** A script may give all four changes the same `--ttl` and `--grace`. Where one means nothing, it is ignored aloud. */
function asChange(command: Command): Command {
  for (const name of ["ttl", "grace"] as const) {
    if (command.options.some(({ long }) => long === `--${name}`)) continue;
    command.addOption(new Option(OPTIONS[name][0]).argParser(seconds).hideHelp());
    command.on(`option:${name}`, () => warn([`--${name} has no effect on ${command.name()}`]));
  }
  return withLockTimeout(command);
}

function addChanges(add: Add): void {
  asChange(
    add("claim", "become the holder, and start a lease", ["ttl", "branch", "human", "ifFree", "reason"], "--ttl 600"),
  ).action((folder: string, flags: Flags) => printChange(flags, gate.claimSync(folder, optionsOf(flags)), "claimed"));

  asChange(add("heartbeat", "renew your lease", ["throttle"], "", "--throttle 60")).action(
    (folder: string, flags: Flags) => printChange(flags, gate.heartbeatSync(folder, optionsOf(flags)), "lease renewed"),
  );

  asChange(add("release", "end your hold", ["force", "reason"], "", '--force --reason "its host is gone"')).action(
    (folder: string, flags: Flags) => printChange(flags, gate.releaseSync(folder, optionsOf(flags)), "released"),
  );

  asChange(
    add(
      "supersede",
      "wait out the grace, then take over a lapsed hold",
      ["grace", "from", "ttl", "branch", "human", "force", "reason"],
      "--from bob --grace 10",
    ),
  ).action((folder: string, flags: Flags) => {
    const options = optionsOf(flags);
    const grace = flags.force ? 0 : graceOf(options);
    if (grace > 0 && process.stderr.isTTY) write("stderr", `A lapsed holder gets ${grace} s to show life.\n`);
    printChange(flags, gate.supersedeSync(folder, options), "took over");
  });
}

function addQuestions(add: Add): void {
  add("status", "show who holds the subject", ["now", "assignee", "state"], "--json").action(
    (folder: string, flags: Flags) => {
      const status = gate.statusSync(folder, optionsOf(flags));
      warn(gate.resolveActor(flags).warnings);
      print(flags, { json: status, text: `${status.effective_state}: ${inWords(subjectAt(folder).id, status)}` });
    },
  );

  add(
    "verify",
    "exit 0 if you could publish now",
    ["now", "strict", "advisory", "assignee", "provider", "state"],
    "--strict",
  ).action((folder: string, flags: Flags) => {
    const result = gate.verifySync(folder, optionsOf(flags));
    warn(result.warnings);
    const text = [`${result.ok ? "pass" : "blocked"}: ${result.reason}`, ...result.guidance].join("\n");
    print(flags, { json: result, text, refused: !result.ok });
  });

  add("takeover", "advise how to come to hold the subject", ["now", "grace", "assignee", "state"], "--json").action(
    (folder: string, flags: Flags) => {
      const result = gate.takeoverSync(folder, optionsOf(flags));
      warn(gate.resolveActor(flags).warnings);
      const situation = inWords(subjectAt(folder).id, { holder: null, ...result });
      const branch = result.resume_branch === undefined ? [] : [`Resume the branch ${result.resume_branch}.`];
      const text = [`${result.action}: ${situation}`, ...result.next_steps, ...branch].join("\n");
      print(flags, { json: result, text, refused: !result.ok });
    },
  );
}

/** A file that is not UTF-8 cannot be told as text, so JSON has its exact bytes too. */
function shown(delivery: gate.Delivery): { json: object; text: string } {
  const entries = Object.entries(delivery).map(([name, bytes]) => [name, Buffer.from(bytes)] as const);
  const binary = entries.filter(([, bytes]) => !isUtf8(bytes));
  const encoded = (some: typeof entries, encoding: BufferEncoding): object =>
    Object.fromEntries(some.map(([name, bytes]) => [name, bytes.toString(encoding)]));
  const parts = entries.map(
    ([name, bytes]) => `== ${oneLine(name)}\n${isUtf8(bytes) ? bytes.toString() : `(${bytes.length} bytes, not text)`}`,
  );
  const json = { files: encoded(entries, "utf8"), ...(binary.length > 0 && { base64: encoded(binary, "base64") }) };
  return { json, text: parts.join("\n") };
}

function addPreflight(parent: Command): void {
  verb(
    parent,
    "reconcile-preflight <root/subject>",
    "exit 0 if the subject's bundle has the shape that a publish needs",
    ["holdfast gate reconcile-preflight work/fix-login --manifest ci-commands.json"],
  )
    .option(...OPTIONS.manifest)
    .option(...OPTIONS.derived)
    .action((folder: string, flags: Flags) => {
      const path = inside(subjectAt(folder).folder, BUNDLE);
      if (!driveSync(exists(path))) throw new gate.HoldfastError("no-bundle", `${path} does not exist`, { path });
      const issues = gate.checkBundle(jsonIn(path), optionsOf(flags));
      const ok = issues.length === 0;
      const lines = issues.map(({ type, message }) => `  ${type}: ${message}`);
      const text = [`${ok ? "pass" : "refused"}: ${path}`, ...lines].join("\n");
      print(flags, { json: { ok, issues }, text, refused: !ok });
    });
}

function addReaders(parent: Command): void {
  verb(parent, "read <subject>", "show the delivered files of one publish", [
    "holdfast gate read fix-login --repo . --json",
  ])
    .requiredOption("--repo <folder>", "the folder that holds delivery/")
    .action((subject: string, flags: CommonFlags & { repo: string }) => {
      const delivery = gate.readDeliverySync(flags.repo, subjectAt(subject).id);
      if (delivery !== null) return print(flags, shown(delivery));
      print(flags, { json: { files: null }, text: "nothing is delivered", refused: true });
    });

  verb(parent, "find [revision]", "exit 0 and name the bundle that was sealed at a commit or its nearest ancestor", [
    "holdfast gate find HEAD --repo .",
  ])
    .requiredOption("--repo <folder>", "the folder that holds delivery/")
    .action((revision: string | undefined, flags: CommonFlags & { repo: string }) => {
      const found = gate.findDeliverySync(flags.repo, revision ?? "HEAD");
      if (found === null) {
        const json = { path: null, kind: null, commit: null, owns: false };
        return print(flags, { json, text: "nothing is delivered", refused: true });
      }
      const flaw = !found.owns ? "stale: " : found.kind === "checkpoint" ? "a checkpoint without a sound bundle: " : "";
      print(flags, { json: found, text: flaw + found.path, refused: flaw !== "" });
    });
}

export function register(parent: Command): void {
  const example = (name: string, rest: string): string =>
    `holdfast gate ${name} work/fix-login --actor ann ${rest}`.trim();
  const add: Add = (name, description, options, ...examples) => {
    const command = verb(
      parent,
      `${name} <root/subject>`,
      description,
      examples.map((rest) => example(name, rest)),
    );
    command.option("--actor <key>", "who you are (default: from the environment)");
    for (const option of options) {
      const [flags, help, parse] = OPTIONS[option];
      if (parse) command.option(flags, help, parse);
      else command.option(flags, help);
    }
    return command;
  };
  parent.addHelpText("after", `\nExamples:\n  ${example("claim", "")}\n  ${example("publish", "--repo .")}`);

  addChanges(add);
  addQuestions(add);
  withLockTimeout(
    add(
      "publish",
      "check your hold, and replace delivery/<subject>/ with the checked bundle or with a folder",
      ["folder", "repo", "manifest", "derived", "strict", "advisory", "assignee", "provider", "state"],
      "--repo .",
      "--from dist --repo .",
      "--manifest ci-commands.json --strict",
    ),
  ).action((folder: string, flags: Flags) => {
    // Commander has put `--from` among the options, where it names the folder.
    const result: gate.PublishResult | gate.PublishFolderResult = gate.publishSync(folder, optionsOf(flags));
    warn(result.warnings);
    if (!result.published) {
      // Work that is missing must not pass for delivered. Outside a repository, no delivery is expected.
      const refused = result.reason !== "no-repository";
      return print(flags, {
        json: result,
        text: `${refused ? "refused" : "skipped"}: ${SKIPPED[result.reason]}`,
        refused,
      });
    }
    const how = result.guard === "two-renames" ? " by two renames, so it was missing for a moment" : "";
    print(flags, { json: result, text: `published ${result.path}${how}` });
  });
  addPreflight(parent);
  addReaders(parent);
}
