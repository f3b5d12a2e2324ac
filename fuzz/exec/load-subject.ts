import type { Subject } from "./subject.js";
import type { ScenarioFile } from "./scenario-file.js";
import { verified } from "./verified.js";

export async function subjectOf({ path, content }: ScenarioFile): Promise<Subject> {
  return "model" in content
    ? (await import("../../properties/mailbox/exec/modelled.js")).modelled(path, content)
    : verified(path, content);
}
