/** Which files `harden` reads, and what it makes of those that it cannot. The rules themselves make no calls. */
import * as sys from "../../../impl/sys/calls.js";
import { SCANNED_LIMIT_BYTES } from "../../../spec/policy/limits.js";
import type { Op } from "../../../spec/syscalls.js";
import { amending, chmod, failing, put } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { fails, gives } from "../../examples/expect.js";
import { FILE, harden, installerOf, POLICY, policyOf, THEIRS } from "./support.js";

const NOTHING = policyOf();
const finds = (op: Op<unknown>, grade: string, ...rules: string[]): Op<unknown> =>
  gives(op, { scan_grade: grade, scan_findings: rules.map((rule) => ({ rule })) });

export const grading: Examples = {
  "the files that are graded": {
    invariant: "POLICY-8",
    files: {
      [FILE]: '{"permissions": {"allow": ["Read(a)"]}}',
      "host/mcp.json": '{"mcpServers": {"a": {"command": "sh", "args": ["-c", "a"]}}}',
      "host/CLAUDE.md": "zero\u200bwidth",
    },
    *run(root) {
      const rules = ["mcp-shell-command", "instructions-invisible-characters", "settings-no-deny"];
      yield* finds(harden(root, NOTHING), "D", ...rules);
      yield* finds(harden(root, NOTHING, { target: `${root}/host/mcp.json` }), "C", ...rules.slice(0, 2));
      yield* fails(harden(root, installerOf(FILE)), "bad-input", /no target/);
    },
  },
  "files that cannot be graded": {
    invariant: "POLICY-8",
    files: { [FILE]: THEIRS, "host/CLAUDE.md": "", "host/mcp.json": "{}" },
    *run(root) {
      const oversized = (name: string): Op<unknown> =>
        amending(harden(root, NOTHING), `fstat ${name}`, { size: SCANNED_LIMIT_BYTES + 1 });
      yield* finds(oversized("CLAUDE.md"), "F", "config-unreadable");
      yield* finds(oversized("mcp.json"), "A");
      for (const text of ["[]", "{"]) {
        yield* put(`${root}/host/mcp.json`, text);
        yield* finds(harden(root, NOTHING), "F", "config-unparseable");
      }
      yield* sys.unlink(`${root}/host/mcp.json`);
      yield* sys.symlink("nowhere", `${root}/host/mcp.json`);
      yield* finds(harden(root, NOTHING), "F", "config-unreadable");
      yield* gives(failing(harden(root, POLICY), "open CLAUDE.md"), { changed: true, scan_grade: "F" });
    },
  },
  "the scripts of graded hooks": {
    invariant: "POLICY-8",
    files: { "host/": "", "my hook": "" },
    *run(root) {
      function* graded(...handlers: object[]): Op<unknown> {
        const hooks = handlers.map((handler) => ({ type: "command", ...handler }));
        yield* put(`${root}/${FILE}`, JSON.stringify({ hooks: { Stop: [{ hooks }] } }));
        return yield* harden(root, NOTHING);
      }
      const script = `${root}/my hook`;
      yield* finds(
        graded({ command: script, args: [] }, { command: "'{}' now".replace("{}", script) }, { command: "ls" }),
        "A",
      );
      yield* finds(graded({ command: `${root}/absent` }), "B", "hook-script-missing");
      const silent = ["a", "b"].map((name) => ({ command: `${name} || true` }));
      yield* finds(graded(...silent), "A", "hook-silences-errors", "hook-silences-errors");
      yield* chmod(script, "read", 0o666);
      for (const handler of [{ command: script, args: [] }, { command: `'${script}' now` }]) {
        yield* finds(graded(handler), "B", "hook-world-writable");
      }
    },
  },
};
