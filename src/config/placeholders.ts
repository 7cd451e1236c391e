// ${NAME}, ${env:NAME}, ${sys:NAME}, ${NAME:-default}, ${date:PATTERN} and ${filter['key']} in values.
import { messageOf } from '../errors.ts';
import { type Definition, definer, importDefinition } from './definition.ts';
import type { Entry } from './properties.ts';
import type { Reading, Scope } from './scope.ts';
import type { Launch } from './topology.ts';

/** Looks up the values, usually secrets, that a config refers to by key. */
export interface ConfigFilter {
  /** True if looking up has effects, so that `check` must not. */
  readonly runsCommands?: boolean;
  lookUp(key: string): Promise<string> | string;
}

export const defineConfigFilter = definer<{ readonly launch: Launch }, ConfigFilter>('configfilter');

const VARIABLE = /(\$?)\$\{(?:(env|sys):)?([\w.-]+?)(?::-([^}]*))?\}/g;
/** A digit after the colon is a shell's way to cut a variable. */
const DATE = /(\$?)\$\{date:([a-zA-Z'][^}]*)\}/g;
const FILTER_CALL = /\$\{([^[\]{}]+)\[(['"]?)([\w-]+)\2\]\}/g;
const MAX_NESTING = 8;
const MAX_VALUE_LENGTH = 1 << 20;

function entriesOf(agent: Scope): Entry[] {
  return agent.keys().map((key) => agent.reading.entries.get(agent.prefix + key) as Entry);
}

/** In search_replace's replacement, a group of its pattern is written like a placeholder. */
function namesGroup(name: string, { key }: Entry, { entries }: Reading): boolean {
  const pattern = key.endsWith('.replaceString') && entries.get(key.replace(/replaceString$/, 'searchPattern'));
  return pattern ? pattern.value.includes(`(?<${name}>`) : false;
}

function expand(text: string, entry: Entry, reading: Reading, depth: number): string {
  const { properties, env } = reading.launch;
  if (depth > MAX_NESTING) throw new Error(`its placeholders refer to each other more than ${MAX_NESTING} deep`);
  let length = text.length;
  return text.replace(
    VARIABLE,
    (whole, escaped: string, origin: string | undefined, name: string, fallback?: string) => {
      if (namesGroup(name, entry, reading)) return whole;
      if (escaped) return whole.slice(1);
      const other = origin ? undefined : reading.entries.get(name);
      if (other) other.used = true;
      const outside = origin === 'sys' ? properties[name] : env[name];
      const value = other ? expand(other.value, entry, reading, depth + 1) : (outside ?? fallback);
      length += value?.length ?? 0;
      if (length > MAX_VALUE_LENGTH) throw new Error(`it grows beyond ${MAX_VALUE_LENGTH} characters`);
      if (value !== undefined) return value;
      // Flume's resolver class empties what is unset; without it the text may be a shell's or a sink's own syntax.
      const emptied = properties.propertiesImplementation?.endsWith('EnvVarResolverProperties');
      const outcome = emptied ? 'counts as empty' : 'is left as it stands';
      reading.problems.add('warning', entry, `${entry.key} refers to ${whole}, which is not set and ${outcome}.`);
      entry.unresolved = reading.launch.checkOnly;
      return emptied ? '' : whole;
    },
  );
}

export function resolveVariables(agent: Scope): void {
  const { reading } = agent;
  const resolved = entriesOf(agent).map((entry): [Entry, string] => {
    try {
      return [entry, expand(entry.value, entry, reading, 0)];
    } catch (error) {
      reading.problems.add('error', entry, `${entry.key} cannot be resolved: ${messageOf(error)}.`);
      return [entry, entry.value];
    }
  });
  for (const [entry, value] of resolved) entry.value = value;
}

/** Apart from the variables, so that other configs start without the date patterns. */
export async function resolveDates(agent: Scope): Promise<void> {
  const nowMs = Date.now();
  for (const entry of entriesOf(agent).filter(({ value }) => value.includes('${date:'))) {
    const { compileDatePattern } = await import('../../native-free/date-pattern/index.ts');
    try {
      entry.value = entry.value.replace(DATE, (whole, escaped: string, pattern: string) =>
        escaped ? whole.slice(1) : compileDatePattern(pattern, { dialect: 'java' }).format(nowMs),
      );
    } catch (error) {
      agent.reading.problems.add('error', entry, `${entry.key} has no usable date pattern: ${messageOf(error)}`);
    }
  }
}

async function createFilters(agent: Scope): Promise<Map<string, ConfigFilter>> {
  const filters = new Map<string, ConfigFilter>();
  for (const name of agent.names('configfilters')) {
    const errorsBefore = agent.reading.problems.errorCount;
    const spec = await agent.under(`configfilters.${name}.`).component('configfilter');
    if (!spec || agent.reading.problems.errorCount > errorsBefore) continue;
    const definition = await importDefinition<
      Definition & { create(settings: unknown, context: { launch: Launch }): ConfigFilter }
    >(spec.moduleUrl);
    filters.set(name, await definition.create(spec.settings, { launch: agent.reading.launch }));
  }
  return filters;
}

export async function applyConfigFilters(agent: Scope): Promise<void> {
  const { launch, problems } = agent.reading;
  const filters = await createFilters(agent);
  for (const entry of filters.size > 0 ? entriesOf(agent) : []) {
    for (const [call, name, , key] of entry.value.matchAll(FILTER_CALL)) {
      const filter = filters.get(name);
      if (!filter) continue;
      try {
        entry.unresolved ||= launch.checkOnly && filter.runsCommands;
        if (launch.checkOnly && filter.runsCommands) continue;
        const value = await filter.lookUp(key);
        agent.hideFromLogs(value);
        entry.value = entry.value.replace(call, () => value);
      } catch (error) {
        entry.unresolved = true;
        const message = `${entry.key} needs ${call}, but ${messageOf(error)}`;
        problems.add(launch.checkOnly ? 'warning' : 'error', entry, message);
      }
    }
  }
}
