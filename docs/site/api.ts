/** What the API pages need beyond the comments in the source. */
import { Comment, CommentTag, Converter, ReflectionKind } from "typedoc";
import type { Application, Context, DeclarationReflection, Reflection } from "typedoc";

const SHARED_TAGS = ["@throws", "@example", "@see"] as const;

/** Names each module as it is imported, so that the sidebar tells it from its manual and its specification. */
function nameModules({ project }: Context): void {
  for (const module of project.children ?? []) {
    module.name = `holdfast/${module.name}`;
    (module.comment ??= new Comment()).blockTags.push(new CommentTag("@group", [{ kind: "text", text: "API" }]));
  }
}

const commentOf = (one: Reflection | undefined): Comment | undefined =>
  (one as DeclarationReflection | undefined)?.signatures?.[0]?.comment ?? one?.comment;

/** A `Sync` form shares the errors, example and links of its asynchronous twin, and a system call those of `sys`. */
function shareTags({ project }: Context): void {
  for (const one of project.getReflectionsByKind(ReflectionKind.Function) as DeclarationReflection[]) {
    const { parent, name, signatures: [signature] = [] } = one;
    const source = parent?.kindOf(ReflectionKind.Namespace)
      ? parent
      : parent?.getChildByName(name.replace(/Sync$/, ""));
    if (signature === undefined || source === one) continue;
    const comment = commentOf(one) ?? (signature.comment = new Comment());
    for (const tag of SHARED_TAGS) {
      if (!comment.getTag(tag))
        comment.blockTags.push(...(commentOf(source)?.getTags(tag) ?? []).map((shared) => shared.clone()));
    }
  }
}

export function completeApi(typedoc: Application): void {
  typedoc.converter.on(Converter.EVENT_RESOLVE_BEGIN, nameModules);
  typedoc.converter.on(Converter.EVENT_RESOLVE_END, shareTags);
}
