// ${FILTER['KEY']} in values.

import { messageOf } from '../errors.ts';
import { type Definition, definer, importDefinition } from './definition.ts';
import { readComponent } from './read-component.ts';
import type { Scope } from './scope.ts';
import type { Launch } from './topology.ts';

/** Looks up the values, usually secrets, that a config refers to by key. */
export interface ConfigFilter {
  /** True if looking up has effects, so that `check` must not. */
  readonly runsCommands?: boolean;
  lookUp(key: string): Promise<string> | string;
}

export const defineConfigFilter = definer<{ readonly launch: Launch }, ConfigFilter>('configfilter');

const FILTER_CALL = /\$\{([^[\]{}]+)\[(['"]?)([\w./-]+)\2\]\}/g;

async function createFilters(agent: Scope): Promise<Map<string, ConfigFilter>> {
  const filters = new Map<string, ConfigFilter>();
  for (const name of agent.names('configfilters')) {
    const errorsBefore = agent.reading.problems.errorCount;
    const spec = await readComponent(agent.under(`configfilters.${name}.`), 'configfilter');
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
  for (const entry of agent.entries()) {
    for (const [call, name, quote, key] of entry.value.matchAll(FILTER_CALL)) {
      const filter = filters.get(name);
      // Without quotes it is probably a shell's array.
      if (!filter && quote)
        entry.unset = [...(entry.unset ?? []), { reference: `the filter ${name}`, text: call, isLookup: false }];
      if (!filter) continue;
      try {
        entry.unresolved ||= launch.checkOnly && filter.runsCommands;
        if (launch.checkOnly && filter.runsCommands) continue;
        const value = await filter.lookUp(key);
        agent.hideFromLogs(value);
        entry.value = entry.value.replace(call, () => value);
      } catch (error) {
        entry.unresolved = true;
        const message = `${entry.key} needs ${key} from the filter ${name}, but ${messageOf(error)}`;
        problems.add(launch.checkOnly ? 'warning' : 'error', entry, message);
      }
    }
  }
}
