import { consumeSync, postSync, readSync } from "../../impl/mailbox/index.js";

function roundTrip(folder: string, note: string, ifPending: "refuse" | "merge"): () => void {
  return () => {
    postSync(folder, "job", note, { ifPending });
    consumeSync(folder, "job", readSync(folder, "job").sha ?? "");
  };
}

export const workloads: Record<string, (folder: string, scale: number) => () => void> = {
  "post, read and consume a note of 10 KiB": (folder, scale) => roundTrip(folder, "x".repeat(10_240 * scale), "refuse"),
  "merge, read and consume 100 answers"(folder, scale) {
    const answers = Object.fromEntries(Array.from({ length: 100 * scale }, (_, task) => [`t${task}`, "yes"]));
    return roundTrip(folder, JSON.stringify({ answers }), "merge");
  },
};
