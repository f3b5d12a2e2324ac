import { badField, type ModelledScenario, type ScenarioFile } from "./scenario-file.js";
import { scripted } from "./scripted.js";
import type { Subject } from "./subject.js";

export async function subjectOf({ path, name, content, models }: ScenarioFile): Promise<Subject> {
  if (!("model" in content)) return scripted(path, name, content);
  if (!Object.hasOwn(models, content.model)) {
    const known = Object.keys(models).map((model) => `"${model}"`);
    const complaint =
      known.length > 0 ? `must be ${known.join(" or ")}` : "is known only to the holdfast-check command";
    throw badField(path, "model", complaint);
  }
  const loaded = (await import(models[content.model] as string)) as {
    modelled(path: string, content: ModelledScenario): Subject;
  };
  return loaded.modelled(path, content);
}
