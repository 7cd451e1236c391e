import { builtIns, moduleUrlOf } from './catalogue.ts';
import type { Kind } from './definition.ts';
import { didYouMean } from './problems.ts';
import type { Scope } from './scope.ts';

/** The module that implements `type`; undefined, with an error at `typeKey`, if there is none. */
export function resolveType(kind: Kind, type: string, scope: Scope, typeKey: string): string | undefined {
  const entries = builtIns(kind);
  const wanted = type.toLowerCase();
  const entry = entries.find((known) => [known.type, ...known.aliases].some((name) => name.toLowerCase() === wanted));
  if (entry) return moduleUrlOf(entry);

  const names = entries.flatMap((known) => [known.type, ...known.aliases]);
  const hint = didYouMean(type, names) || ` The built-in types are ${entries.map((known) => known.type).join(', ')}.`;
  scope.error(typeKey, `names an unknown ${kind} type, ${type}.${hint}`);
  return undefined;
}
