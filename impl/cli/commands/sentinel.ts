import { Option, type Command } from "commander";
import { LEASE_MS, PAYLOAD_LIMIT_BYTES } from "../../../spec/sentinel/limits.js";
import { driveSync } from "../../runtime/entry.js";
import * as sentinel from "../../sentinel/index.js";
import type { Prepared, PublishResult, Refusal } from "../../sentinel/index.js";
import { slotOf } from "../../sentinel/layout.js";
import { begin } from "../../sentinel/produce.js";
import { HoldfastError } from "../../sys/errors.js";
import { processName } from "../../sys/processes.js";
import { numberOption, print, readInput, verb, withLockTimeout, type CommonFlags } from "../command-line.js";
import { defaultDir, outputOf, takeOutput } from "./sentinel-take.js";

interface Flags extends CommonFlags {
  readonly dir: string;
  readonly ticket: string;
  readonly query?: string;
  readonly telemetry?: string;
  readonly after?: string;
  readonly wait?: number;
  readonly lease?: number;
  readonly pid?: number;
}

const REFUSALS: Readonly<Record<Refusal, string>> = {
  invalidated: "the key was invalidated or pruned after this ticket began: begin and fetch again",
  superseded: "this ticket is spent, or a later one has written",
  "unknown-ticket": "this key never gave out that ticket: use the one that begin printed",
  "not-written": "this ticket has no payload to seal: write first",
};

function orBadInput<T>(message: string, parse: () => T): T {
  try {
    return parse();
  } catch (cause) {
    throw new HoldfastError("bad-input", message, { cause });
  }
}

async function preparedOf(text: string | undefined, { query = "", telemetry = "{}" }: Flags): Promise<Prepared> {
  const parsed = orBadInput("--telemetry is not JSON", () => JSON.parse(telemetry) as Record<string, unknown>);
  const bytes = text === undefined ? await readInput(PAYLOAD_LIMIT_BYTES) : undefined;
  const decode = (): string => new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  return { context: text ?? orBadInput("standard input is not UTF-8", decode), query, telemetry: parsed };
}

function printPublished(flags: Flags, result: PublishResult): void {
  if (result.published) return print(flags, { json: { ...result, token: `${result.token}` }, text: `${result.token}` });
  print(flags, { json: result, text: `not published: ${REFUSALS[result.reason]}`, refused: true });
}

/** Nobody will publish with a ticket that was never printed, so nobody should wait for it. */
function closeUnseen(key: string, ticket: string, flags: Flags): string {
  try {
    sentinel.abandonSync(flags.dir, key, ticket, flags);
    return "the ticket was abandoned";
  } catch (error) {
    return `the ticket stays in progress for its lease: ${(error as Error).message}`;
  }
}

export function register(parent: Command): void {
  const add = (usage: string, description: string, ...examples: string[]): Command =>
    withLockTimeout(verb(parent, usage, description, examples)).addOption(
      new Option("--dir <folder>", "the folder of the buffers").default(
        defaultDir(),
        "$HINDSIGHT_PREFETCH_BUFFER_DIR, or ~/.hindsight/prefetch-buffer",
      ),
    );
  const ticketed = (command: Command): Command => command.requiredOption("--ticket <ticket>", "what begin printed");
  const writing = (command: Command): Command =>
    ticketed(command)
      .option("--query <text>", "what was searched for; switchroom serves the text only to a prompt on this topic")
      .option("--telemetry <json>", "a JSON object to store with the text");
  const waiting = (command: Command): Command =>
    command.option("--wait <ms>", "how long to wait for a producer that is in progress", numberOption());
  parent.addHelpText(
    "after",
    `\nExamples:\n  ticket=$(holdfast sentinel begin s1)\n  fetch | holdfast sentinel publish s1 --ticket "$ticket" --query "$query"\n  holdfast sentinel take s1 --wait 400 --json`,
  );

  add("begin <key>", "open a ticket, before you fetch", "ticket=$(holdfast sentinel begin s1 --dir buffers)")
    .option("--lease <ms>", `for how long consumers wait for this producer (default: ${LEASE_MS})`, numberOption())
    .option("--pid <pid>", "stop waiting once this process has ended, such as your script's $$", numberOption(1))
    .action((key: string, flags: Flags) => {
      const producer = flags.pid === undefined ? undefined : processName(flags.pid);
      const ticket = String(driveSync(begin(slotOf(flags.dir, key), flags.lease, producer), flags).ticket);
      print(flags, { json: { ticket }, text: ticket, ifUnwritten: () => closeUnseen(key, ticket, flags) });
    });

  writing(
    add(
      "publish <key> [text]",
      "replace the buffer; without text, it is read from standard input",
      'holdfast sentinel publish s1 "what was recalled" --ticket "$ticket" --dir buffers',
    ),
  ).action(async (key: string, text: string | undefined, flags: Flags) => {
    printPublished(flags, sentinel.publishSync(flags.dir, key, flags.ticket, await preparedOf(text, flags), flags));
  });

  writing(
    add("write <key> [text]", "the first half of publish", 'holdfast sentinel write s1 "text" --ticket "$ticket"'),
  ).action(async (key: string, text: string | undefined, flags: Flags) => {
    const result = sentinel.writeSync(flags.dir, key, flags.ticket, await preparedOf(text, flags), flags);
    const said = result.written ? "written" : `not written: ${REFUSALS[result.reason]}`;
    print(flags, { json: result, text: said, refused: !result.written });
  });

  ticketed(add("seal <key>", "the second half of publish", 'holdfast sentinel seal s1 --ticket "$ticket"')).action(
    (key: string, flags: Flags) => printPublished(flags, sentinel.sealSync(flags.dir, key, flags.ticket, flags)),
  );

  ticketed(
    add("abandon <key>", "close a ticket with nothing to publish", 'holdfast sentinel abandon s1 --ticket "$ticket"'),
  ).action((key: string, flags: Flags) => {
    const result = sentinel.abandonSync(flags.dir, key, flags.ticket, flags);
    print(flags, { json: result, text: result.abandoned ? "abandoned" : "that ticket is not open" });
  });

  waiting(add("peek <key>", "show the buffer, and leave it", "holdfast sentinel peek s1 --after 0 --json"))
    .option("--after <token>", "only a buffer with a higher token (default: the one taken last)")
    .action((key: string, flags: Flags) => {
      print(flags, outputOf(sentinel.peekSync(flags.dir, key, { ...flags, waitMs: flags.wait })));
    });

  waiting(add("take <key>", "show the buffer, once", "holdfast sentinel take s1 --wait 400 --json")).action(
    (key: string, flags: Flags) => print(flags, takeOutput(flags.dir, key, flags.wait ?? 0, flags)),
  );

  add("exists <key>", "say whether a sentinel is there", "holdfast sentinel exists s1 --json").action(
    (key: string, flags: Flags) => {
      const exists = sentinel.existsSync(flags.dir, key, flags);
      print(flags, { json: { exists }, text: exists ? "a sentinel is there" : "no sentinel is there" });
    },
  );

  add("invalidate <key>", "withdraw the buffer and close every ticket", "holdfast sentinel invalidate s1").action(
    (key: string, flags: Flags) => {
      print(flags, { json: sentinel.invalidateSync(flags.dir, key, flags), text: "invalidated" });
    },
  );

  add("prune", "remove what is left of keys with no buffer and no producer", "holdfast sentinel prune").action(
    (flags: Flags) => {
      const result = sentinel.pruneSync(flags.dir, flags);
      print(flags, { json: result, text: `pruned ${result.pruned} ${result.pruned === 1 ? "key" : "keys"}` });
    },
  );
}
