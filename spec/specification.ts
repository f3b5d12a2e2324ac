/** The shape of a protocol's specification. Text is Markdown, written for a reviewer who has not seen the code. */

export interface Invariant {
  /** What is promised, in one sentence. A failure report quotes it. */
  readonly sentence: string;
  /** How the checker decides that it holds. */
  readonly check: string;
}

export interface Table {
  readonly title: string;
  /** It says how far a promise goes, so it stands on their page. */
  readonly limitsPromises?: true;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

export interface Specification<Id extends string = string> {
  /** The protocol's name in every folder, and its suite's. */
  readonly name: string;
  readonly purpose: string;
  /** Each path on disk, and what it holds. */
  readonly files: Readonly<Record<string, string>>;
  /** Each operation, and what it does and returns. */
  readonly operations: Readonly<Record<string, string>>;
  readonly invariants: Readonly<Record<Id, Invariant>>;
  /** What a kill, an error or a power cut in the middle of an operation may leave. */
  readonly crashes: readonly string[];
  readonly assumptions: readonly string[];
  /** Each names the invariants that it limits, which then link to it. */
  readonly notPromised: readonly string[];
  readonly limits: readonly string[];
  /** Where we deliberately differ from the tool whose files or job we share. */
  readonly differences: readonly string[];
  readonly tables?: readonly Table[];
  /** The words of the model and the suite that diagrams and traces use, where they are not those of the operations. */
  readonly terms?: Readonly<Record<string, string>>;
  /** Fields of the model's state, as dotted paths, that its diagram shows before any others. */
  readonly drawn?: readonly string[];
}

/** What every protocol on the filesystem takes for granted. */
export const COMMON_ASSUMPTIONS: readonly string[] = [
  "The filesystem is local, and `flock` on it excludes every other holder until the descriptor closes.",
  "One rename or exchange survives a power cut whole or not at all.",
  "Changes to one name survive a power cut in the order that they were made. Only the rename of a new file, whose folder has not been synced since it was made, may be skipped.",
  "A successful `fsync` has put the file's data, or the folder's entries, on the disk.",
  "A system call that reports an error has not changed any name.",
  "A folder that another program made is already durable.",
];
