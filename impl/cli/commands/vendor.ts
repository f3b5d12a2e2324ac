import { join } from "node:path";
import type { Command } from "commander";
import { absolute } from "../../durable/names.js";
import { quoteFor, systemShell } from "../../sys/shells.js";
import { add, type AddResult } from "../../vendor/add.js";
import { diff, type Change } from "../../vendor/changes.js";
import type { Origin } from "../../vendor/merge/index.js";
import { update, type Action, type UpdateResult } from "../../vendor/update.js";
import { protocolsOf } from "../../vendor/upstream.js";
import { print, verb } from "../command-line.js";

interface Flags {
  readonly into: string;
  readonly markers?: boolean;
  readonly json?: boolean;
}

const count = (items: readonly unknown[]): string => `${items.length} ${items.length === 1 ? "file" : "files"}`;

function installLine(packages: Readonly<Record<string, string>>): string {
  const names = Object.entries(packages).map(([name, range]) => quoteFor(systemShell(), `${name}@${range}`));
  return `  npm install ${names.join(" ")}`;
}

function addLines(result: AddResult, protocol: string, into: string): string[] {
  if (!result.added) {
    const why =
      result.reason === "outdated"
        ? `the copy there is of another version. First run: holdfast vendor update --into ${quoteFor(systemShell(), into)}`
        : "other files are in the way. Give the copy a folder of its own.";
    return [`not added: ${why}`, ...result.paths.map((path) => `  ${join(into, path)}`)];
  }
  return [
    `${into} holds ${protocol} from holdfast ${result.version}: ${count(result.written)} written`,
    `Import it from ${join(into, "impl", protocol, "index.js")}, and install what it needs:`,
    ...(Object.keys(result.packages).length > 0 ? [installLine(result.packages)] : []),
    "  npm install --save-dev @types/node",
    "It needs no native package. With koffi installed, locks are faster and no editor's save can slip past an update.",
    ...(result.written.includes("package.json")
      ? [
          'Your project is not "type": "module", so the copy has a package.json that says so for itself.',
          "If you compile to another folder, put that file there too.",
        ]
      : []),
  ];
}

function changeLines(title: string, changes: readonly Change[]): string[] {
  if (changes.length === 0) return [`${title}: none`];
  return [`${title}: ${count(changes)}`, "", ...changes.map(({ patch }) => patch)];
}

const placeOf = ({ path, line }: Origin): string => `${path}:${line}`;

const causeLines = ({ causes = [] }: Action): string[] =>
  causes.map(({ from, reason }) => `  your edit at ${placeOf(from)}: ${reason}`);

function updateLines({ updated, from, to, actions, carried, packages }: UpdateResult): string[] {
  if (!updated) {
    const stuck = actions.filter(({ action }) => action === "conflict" || action === "unresolved");
    return [
      ...stuck.flatMap((one) =>
        one.conflict === undefined
          ? [`${one.path} still has conflict markers`]
          : [`conflict in ${one.path}:`, ...causeLines(one), one.conflict],
      ),
      stuck.some(({ action }) => action === "unresolved")
        ? "not updated, and nothing was changed: resolve the markers first"
        : "not updated, and nothing was changed: add --markers to write both sides into these files, then resolve them",
    ];
  }
  return [
    ...actions.flatMap((one) => [`${one.action.padEnd(9)}${one.path}`, ...causeLines(one)]),
    ...carried.map((edit) => `carried  your edit at ${placeOf(edit.from)} to ${placeOf(edit.to)}`),
    actions.length > 0 ? `updated from ${from} to ${to}` : `up to date with holdfast ${to}`,
    ...(Object.keys(packages).length > 0 ? ["Install what it now needs:", installLine(packages)] : []),
    ...(actions.some(({ action }) => action === "conflict")
      ? ["Resolve the conflict markers before you compile."]
      : []),
  ];
}

export function register(vendor: Command): void {
  const command = (usage: string, description: string, ...examples: string[]): Command =>
    verb(vendor, usage, description, examples).requiredOption("--into <folder>", "the folder of the copy");
  vendor.addHelpText(
    "after",
    "\nExamples:\n  holdfast vendor add mailbox --into src/holdfast\n  holdfast-check mailbox --impl src/holdfast",
  );

  command(
    "add <protocol>",
    `copy one of ${protocolsOf().join(", ")}, with what it imports`,
    "holdfast vendor add mailbox --into src/holdfast",
  ).action((protocol: string, flags: Flags) => {
    const result = add(absolute(flags.into), protocol);
    print(flags, { json: result, text: addLines(result, protocol, flags.into).join("\n"), refused: !result.added });
  });

  command(
    "diff [protocol]",
    "show your changes to the copy, and upstream's, apart",
    "holdfast vendor diff mailbox --into src/holdfast",
  ).action((protocol: string | undefined, flags: Flags) => {
    const result = diff(absolute(flags.into), protocol);
    const lines = [
      ...changeLines(`Local changes since ${result.from}`, result.local),
      ...changeLines(`Upstream changes from ${result.from} to ${result.to}`, result.upstream),
    ];
    print(flags, { json: result, text: lines.join("\n") });
  });

  command(
    "update [protocol]",
    "merge upstream's changes into the whole copy; on a conflict, change nothing",
    "holdfast vendor update mailbox --into src/holdfast",
    "holdfast vendor update --into src/holdfast --markers",
  )
    .option("--markers", "go on despite conflicts, and write both sides of each into its file")
    .action((protocol: string | undefined, flags: Flags) => {
      const result = update(absolute(flags.into), { protocol, markers: flags.markers });
      const refused = !result.updated || result.actions.some(({ action }) => action === "conflict");
      print(flags, { json: result, text: updateLines(result).join("\n"), refused });
    });
}
