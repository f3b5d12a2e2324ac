/** A run in words, twice: as it is reported, and as a replay must repeat it. */
import { actorName } from "../../engine/actors.js";
import type { Row } from "../../report/trace.js";
import type { Names } from "../stage/names.js";
import type { Played } from "./perform.js";

/** The outline of every row that says that an actor waits. How long it did depends on the clock. */
export const WAITS = "waits";

/** A call that has a number in the trace. */
export interface NumberedCall {
  /** Its place among the moves of the run. */
  readonly move: number;
  readonly strand: string;
  /** Such as `rename`, or `open (append)`. */
  readonly label: string;
  /** What it named in the folder. New names are aliases, which hold in another run of the same schedule. */
  readonly paths: readonly string[];
  /** The same under their real names. */
  readonly spelled: readonly string[];
}

export class Transcript {
  readonly rows: Row[] = [];
  /** The same rows without the data and the names that may differ in the next run. */
  readonly outline: Row[] = [];
  readonly calls: NumberedCall[] = [];
  readonly #root: string;
  readonly #names: Names;
  readonly #closing: number;

  constructor(root: string, names: Names, closing: number) {
    this.#root = root;
    this.#names = names;
    this.#closing = closing;
  }

  nameOf(actor: number): string {
    return actorName(actor, actor === this.#closing);
  }

  say(actor: number, kind: Row["kind"], text: string, outline = text, lost?: readonly string[]): void {
    const row = { actor: this.nameOf(actor), kind };
    const revealed = lost?.map((loss) => this.#names.reveal(loss));
    this.rows.push({
      ...row,
      text: text.replaceAll(this.#root, ".").replaceAll("\n", "\\n"),
      ...(revealed && { lost: revealed }),
    });
    this.outline.push({ ...row, text: outline, ...(lost && { lost }) });
  }

  /** `thread` tells the strands of one actor apart, and is 0 for its first. */
  call(
    actor: number,
    thread: number,
    call: Omit<NumberedCall, "label" | "paths" | "spelled">,
    made: Played,
    faulted: boolean,
  ): void {
    this.say(
      actor,
      faulted ? "spoiled" : "call",
      thread > 0 ? `(thread ${thread + 1}) ${made.text}` : made.text,
      made.outline,
    );
    this.calls.push({
      ...call,
      label: made.signature.replace(/ \w*$/, ""),
      paths: made.paths,
      spelled: made.paths.map((path) => this.#names.reveal(path)),
    });
  }
}
