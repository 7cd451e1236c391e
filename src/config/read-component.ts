import { messageOf } from '../errors.ts';
import { resolveType } from './resolve-type.ts';
import type { Scope } from './scope.ts';
import { isHosted, type Kind, type Spec } from './spec.ts';
import { refuseUnmatchedProperties } from './unmatched-properties.ts';

/**
 * Reads the component whose type stands at `typeKey` and whose settings stand under `prefix`. Undefined, with an
 * error, if its type is missing or unknown.
 */
export async function readComponent<T>(
  outer: Scope,
  kind: Kind,
  { typeKey = 'type', prefix = '', defaultType }: { typeKey?: string; prefix?: string; defaultType?: string } = {},
): Promise<Spec<T> | undefined> {
  const scope = outer.under(prefix);
  const type = outer.get(typeKey) ?? defaultType;
  if (type === undefined) outer.missing(typeKey);
  const resolved = type && (await resolveType(kind, type, outer, typeKey));
  if (!resolved) {
    scope.useAll();
    return undefined;
  }
  const { moduleUrl, definition } = resolved;
  const settings = await scope.read(definition.settings);
  if (!isHosted(resolved)) refuseUnmatchedProperties(kind, definition.type, scope);
  outer.reading.checks.push(async (topology) => {
    try {
      await definition.check?.(settings, scope, topology);
    } catch (error) {
      outer.error(typeKey, `names ${type}, whose check failed: ${messageOf(error)}`);
    }
  });
  return { kind, type: definition.type, name: scope.name, moduleUrl, settings };
}
