import { resolve } from "node:path";
import { Option, type Command } from "commander";
import { NOTE_LIMIT_BYTES } from "../../../spec/mailbox/limits.js";
import { clearSync, consumeSync, listSync, postSync, pruneSync, readSync, receiptSync } from "../../mailbox/index.js";
import { asJsonNote } from "../../mailbox/merge.js";
import { numberOption, print, readInput, verb, withLockTimeout, type CommonFlags } from "../command-line.js";
import { camusHome, defaultHome, ON_ITS_RECEIPT, outputOf } from "./mailbox-read.js";

interface Flags extends CommonFlags {
  readonly dir: string;
  readonly wait?: number;
  readonly olderThan?: number;
  readonly replace?: boolean;
  readonly merge?: boolean;
  readonly expectSha: string;
  readonly sha?: string;
  readonly consumer?: string;
}

const REFUSALS = {
  pending: "a note is already pending: add --merge to add to it, or --replace to discard it",
  stranded: "two notes are pending, since a consumer stopped midway: read and consume the older one, then merge",
  absent: "no note is pending",
  changed: "the pending note is not the one that you read: read it again",
};

/** A name with a line break in it must not pass for two. */
const oneLine = (name: string): string => name.replaceAll("\n", "\\n").replaceAll("\r", "\\r");

const isCamusHome = (dir: string): boolean =>
  [defaultHome(), camusHome()].some((home) => resolve(home) === resolve(dir));

export function register(mailbox: Command): void {
  const add = (usage: string, description: string, ...examples: string[]): Command =>
    withLockTimeout(verb(mailbox, usage, description, examples)).addOption(
      new Option("--dir <home>", "the folder that holds steer/").default(defaultHome(), "$CAMUS_HOME, or ~/.camus"),
    );
  mailbox.addHelpText(
    "after",
    `\nExamples:\n  holdfast mailbox post job1 "use the cache"\n  holdfast mailbox read job1 --json`,
  );

  add(
    "post <id> [text]",
    "leave a note; without text, it is read from standard input",
    'holdfast mailbox post job1 "use the cache" --dir state',
    `holdfast mailbox post job1 '{"pause": true}' --merge --dir state`,
  )
    .addOption(new Option("--replace", "discard a pending note").conflicts("merge"))
    .option("--merge", "add to a pending JSON note; plain text becomes its guidance")
    .action(async (id: string, text: string | undefined, flags: Flags) => {
      const ifPending = flags.replace ? "replace" : flags.merge ? "merge" : "refuse";
      const given = text === undefined ? await readInput(NOTE_LIMIT_BYTES) : Buffer.from(text);
      const note = isCamusHome(flags.dir) && !flags.merge ? asJsonNote(given, Date.now()) : given;
      const result = postSync(flags.dir, id, note, { ...flags, ifPending });
      const said = result.posted ? `posted, sha ${result.sha}` : `not posted: ${REFUSALS[result.reason]}`;
      print(flags, { json: result, text: said, refused: !result.posted, ifUnwritten: () => said });
    });

  add(
    "read <id>",
    "show the pending note and its hash, and leave it there",
    "holdfast mailbox read job1 --json",
    "holdfast mailbox read job1 --wait 5000",
  )
    .option("--wait <ms>", "how long to wait for a note, if none is pending", numberOption())
    .action((id: string, flags: Flags) => {
      print(flags, outputOf(readSync(flags.dir, id, { ...flags, waitMs: flags.wait })));
    });

  add("list", "show the ids that have a pending note, one to a line", "holdfast mailbox list --json").action(
    (flags: Flags) => {
      const result = listSync(flags.dir, flags);
      // No line at all for no ids, so that a loop over the lines does nothing.
      if (flags.json || result.ids.length > 0) print(flags, { json: result, text: result.ids.map(oneLine).join("\n") });
    },
  );

  add(
    "consume <id>",
    "take the note that you read",
    'holdfast mailbox consume job1 --expect-sha "$sha" --consumer runner-1',
  )
    .requiredOption("--expect-sha <hash>", "the hash that read gave")
    .option("--consumer <name>", "a name to put on the receipt")
    .action((id: string, flags: Flags) => {
      const result = consumeSync(flags.dir, id, flags.expectSha, flags);
      const said = result.consumed ? "consumed" : `not consumed: ${REFUSALS[result.reason]}`;
      const ifUnwritten = (): string => (result.consumed ? ON_ITS_RECEIPT : said);
      print(flags, { json: result, text: said, refused: !result.consumed, ifUnwritten });
    });

  add("clear <id>", "discard whatever is pending", "holdfast mailbox clear job1").action((id: string, flags: Flags) => {
    const result = clearSync(flags.dir, id, flags);
    print(flags, { json: result, text: result.cleared ? "cleared" : REFUSALS.absent });
  });

  add("receipt <id>", "show the note that was consumed last", "holdfast mailbox receipt job1 --consumer runner-1")
    .option("--sha <hash>", "the last one with this hash")
    .option("--consumer <name>", "the last one that this consumer took")
    .action((id: string, flags: Flags) => {
      const result = receiptSync(flags.dir, id, flags);
      const by = result.consumer === null ? "" : `consumed by ${oneLine(result.consumer)}\n`;
      print(flags, { json: result, text: by + outputOf(result, "no receipt").text });
    });

  add(
    "prune [id]",
    "delete the old receipts of every id without a pending note, or of one",
    "holdfast mailbox prune --older-than 86400000",
  )
    .option(
      "--older-than <ms>",
      "spare the ids that were consumed from more recently (default: 7 days, or 0 with an id)",
      numberOption(),
    )
    .action((id: string | undefined, flags: Flags) => {
      const result = pruneSync(flags.dir, { ...flags, id, olderThanMs: flags.olderThan });
      print(flags, { json: result, text: `pruned ${result.pruned} ${result.pruned === 1 ? "id" : "ids"}` });
    });
}
