import { keepTraces, kill, powerCut, switchTo } from "../../tests/support/traces.js";
import suite from "../suite.js";

const inOneProcess = (program) => ({ start: "in one process", actors: [[`tasks(${program})`]], decisions: [] });

keepTraces(suite, {
  "an update runs its callback again after its signal, since its first attempt was undone": inOneProcess(
    'tasks: [[{call: "update", abort: 3, takes: "async", inside: [{call: "write"}]}], [{call: "update"}]], pool: 0',
  ),
  "a Sync call overtakes a write whose lock has just been freed": inOneProcess(
    'tasks: [[{call: "update", takes: "async", inside: [{call: "write", loose: true}]}, {call: "update", sync: true}]], pool: 9114',
  ),
  "a Sync call overtakes an update whose rival has left": inOneProcess(
    'tasks: [[{call: "update"}], [{call: "withLock", sync: true}, {call: "write", sync: true}]], pool: 0, rival: true',
  ),
  "a Sync call overtakes an update that leaves a free lock to other processes": inOneProcess(
    'tasks: [[{call: "lock", inside: [{call: "update"}, {call: "update", loose: true}]}, {call: "write", sync: true}]], pool: 0',
  ),
  "a follower that changes nothing returns what the file held before it was called": inOneProcess(
    'tasks: [[{call: "update", takes: "promise", does: "throws", inside: [{call: "write"}]}], [{call: "update", sync: true}, {call: "update", does: "nothing"}]], pool: 0',
  ),
  "a Sync call is refused for a stream that began after it": inOneProcess(
    'tasks: [[{call: "update", takes: "promise", inside: [{call: "write", takes: "async"}]}], [{call: "write", sync: true}]], pool: 0',
  ),
  "a conflict outlives the save that caused it": {
    start: "earlier conflicts",
    actors: [['updateSaved(savedDuring: "commit")', "save", "updateJson"]],
    decisions: [kill(/^exchange /), kill(/^rename /, [0, 1]), powerCut(/^rename.* → .*conflict/, [0, 2])],
    variant: "hasty-conflict",
  },
  "a recovery that dies has displaced a write which found no lock file": {
    start: "displaced by policy",
    actors: [["writeAtomic"], ["updateJson"]],
    decisions: [
      switchTo(1, /^lstat .*\.lock$/),
      switchTo(0, /^open state\/data.json$/, [1, 0]),
      switchTo(1, /^rename /),
      kill(/^exchange /, [1, 0]),
    ],
  },
  "a real cut of btrfs keeps `swap` and loses the intent that passed through its name": {
    start: "empty folder → writeAtomic",
    actors: [["updateJson"]],
    decisions: [powerCut(/^rename .*new → .*swap/)],
    variant: "intent-by-way-of-swap",
  },
  "an old intent returns beside a new swap": {
    start: "empty folder → writeAtomic",
    actors: [["updateJson", "updateJson"]],
    decisions: [kill(/^exchange /), powerCut(/^(write|rename|symlink) /, [0, 1])],
    variant: "unordered-intent",
  },
  "a retry outlives the save's return in a power cut": {
    start: "empty folder → writeAtomic",
    actors: [['updateSaved(savedDuring: "commit")']],
    decisions: [powerCut(/^rename .* → .*swap/)],
    variant: "unordered-intent",
  },
  "what a killed update has given to its new owner is taken for a stranger's": {
    start: "with a mode and an owner",
    actors: [['updateJson(user: "root", mode: 416, chown: {uid: 1001, gid: 1000})']],
    decisions: [kill(/^(fchown|rename|exchange) /)],
  },
  "staging fails when a stranger's file under its name goes first": {
    start: "sticky",
    actors: [['updateJson(user: "root", amongStrangers: true)'], ['plant(only: "new")', 'plant(only: "new")']],
    decisions: [
      switchTo(1, /^symlink .*intent$/),
      switchTo(0, /^close .*\.new$/, [1, 0]),
      switchTo(1, /^open .*\.new$/),
      switchTo(0, /^unlink .*\.new$/, [1, 1]),
    ],
  },
});
