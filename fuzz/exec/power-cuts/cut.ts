/** Cuts the power of a run that is being replayed. */
import { unnumbered } from "../stage/names.js";
import type { CutChoice, TracedStage } from "../stage/stage.js";
import type { Workspace } from "../stage/workspace.js";
import { filesOf, historyAtCut, treeAfter, writeFiles, type Recording } from "./record.js";

/** A trace of version 1 numbers its state among as many as this. */
const VERSION_1_STATES = 1024;

const wordsOf = (lost: readonly string[]): string => lost.map(unnumbered).sort().join("\n");

/** Puts a state into the folder for the `ordinal`-th power cut of the run, and returns which. */
export function chooseCut(
  stage: TracedStage,
  workspace: Workspace,
  recording: Recording,
  ordinal: number,
  choice: number,
): CutChoice {
  const { subject, scenario, cuts, worstCut, version } = stage;
  const { disk = subject.disk, lost } = cuts[ordinal] ?? {};
  const { steps } = recording;
  const states = treeAfter(recording, steps, disk, version === 1 ? VERSION_1_STATES : undefined).cuts();
  type State = (typeof states)[number];
  const numbered = states[choice % states.length] as State;
  const named = lost && [numbered, ...states].find((state) => wordsOf(state.lost) === wordsOf(lost));
  const wanted = named ?? numbered;
  const leave = (state: State): void => {
    workspace.empty();
    writeFiles(workspace.root, filesOf(recording, steps, state.snapshot));
  };
  const fails = (state: State): boolean => {
    leave(state);
    const { breach } = subject.judge(scenario, historyAtCut(recording, steps), workspace);
    return breach !== null && (worstCut === "any" || worstCut === breach.harm);
  };
  const seeksWorst = worstCut && ordinal >= cuts.length - 1;
  const state = (seeksWorst && [...new Set([wanted, ...states])].find(fails)) || wanted;
  leave(state);
  return { disk, lost: state.lost };
}
