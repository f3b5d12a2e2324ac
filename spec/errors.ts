/** The codes that all protocols share. Every code but `unconfirmed` means that the change was not applied. */
export const ERROR_CODES = {
  "bad-input": "An argument cannot be used.",
  "too-large": "A value or file is past a stated limit.",
  "not-a-file": "A folder, FIFO, device or dangling link stands where a file belongs.",
  "invalid-json": "A file that must be JSON is not, or cannot be rewritten without loss.",
  untrusted: "A link, or another user's file, stands where it would decide what happens to a file of ours.",
  busy: "Another process held the lock until the deadline.",
  aborted: "The caller's AbortSignal fired.",
  unsupported: "This system or filesystem lacks something that the operation needs.",
  io: "A system call failed; `errno` says how.",
  unconfirmed: "Something failed at or after the commit point: the change may have been applied.",
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;
