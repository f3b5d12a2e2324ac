/** A run in words, twice: as it is reported, and as a replay must repeat it. */
import { basename } from "node:path";
import { actorName } from "../../engine/actors.js";
import type { Act } from "../../report/acts.js";
import type { Row } from "../../report/trace.js";
import type { Fault } from "../../suite/scenario.js";
import type { Names } from "../stage/names.js";
import type { Played } from "./perform.js";

/** The outline of every row that says that an actor waits. How long it did depends on the clock. */
export const WAITS = "waits";

/** A call that has a number in the trace. */
export interface NumberedCall {
  /** Its place among the moves of the run. */
  readonly move: number;
  readonly strand: string;
  readonly act: Act;
  /** The paths of `act`, with aliases for new names, which hold in another run of the same schedule. */
  readonly aliases: readonly string[];
  readonly process: string;
  /** Its command only provides a rival. */
  readonly isForeign: boolean;
  /** Its actor printed something before its next call. */
  printed?: boolean;
}

type Facts = Pick<Row, "lost" | "act" | "fault" | "ends">;

export class Transcript {
  readonly rows: Row[] = [];
  /** The same rows without the data and the names that may differ in the next run. */
  readonly outline: Row[] = [];
  readonly calls: NumberedCall[] = [];
  readonly #root: string;
  readonly #names: Names;
  readonly #closing: number;
  /** By actor: the command line of its first strand. */
  readonly #programs: string[] = [];

  constructor(root: string, names: Names, closing: number) {
    this.#root = root;
    this.#names = names;
    this.#closing = closing;
  }

  nameOf(actor: number): string {
    return actorName(actor, actor === this.#closing);
  }

  say(actor: number, kind: Row["kind"], text: string, outline = text, { lost, ...facts }: Facts = {}): void {
    const row = { actor: this.nameOf(actor), kind };
    const revealed = lost?.map((loss) => this.#names.reveal(loss));
    this.rows.push({
      ...row,
      ...facts,
      text: text.replaceAll(this.#root, ".").replaceAll("\n", "\\n"),
      ...(revealed && { lost: revealed }),
    });
    this.outline.push({ ...row, text: outline, ...(lost && { lost }) });
  }

  /** `thread` tells the strands of one actor apart, and is 0 for its first. */
  call(
    actor: number,
    thread: number,
    call: Pick<NumberedCall, "move" | "strand" | "isForeign">,
    made: Played,
    fault: Fault | undefined,
  ): void {
    if (thread === 0) this.#programs[actor] = made.process;
    const [program = ""] = made.process.split(" ", 1);
    const who = made.process === this.#programs[actor] ? `thread ${thread + 1}` : basename(program);
    this.say(actor, fault ? "spoiled" : "call", thread > 0 ? `(${who}) ${made.text}` : made.text, made.outline, {
      act: made.act,
      ...(fault && { fault }),
    });
    this.calls.push({
      ...call,
      act: made.act,
      aliases: made.paths.slice(-made.act.paths.length),
      process: made.process.replaceAll(this.#root, "."),
    });
  }
}
