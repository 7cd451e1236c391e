import { agentSettings } from './agent-settings.ts';
import { applyConfigFilters } from './config-filters.ts';
import { readFlow } from './flow.ts';
import { claimDefaultPlaces } from './home.ts';
import { resolvePlaceholders } from './placeholders.ts';
import { didYouMean, Problems } from './problems.ts';
import { type Entries, readProperties } from './properties.ts';
import { warnOfUnusedMappings } from './resolve-type.ts';
import { type Reading, Scope } from './scope.ts';
import { hideCredentials, reportUnsetPlaceholders } from './secret-values.ts';
import { confFilesOf, type Launch, type Topology } from './topology.ts';

export interface Loaded {
  /** Undefined if there are errors. */
  readonly topology: Topology | undefined;
  readonly problems: Problems;
  readonly secrets: ReadonlySet<string>;
}

/** The names that have a list of sources, channels or sinks. */
export function agentNames(entries: Entries): string[] {
  const names = [...entries.keys()].map((key) => /^([^.]+)\.(?:sources|channels|sinks)$/.exec(key)?.[1]);
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** The agents that the launch's files define; none if a file cannot be read. */
export function agentsInFiles(launch: Launch): string[] {
  return agentNames(readProperties(new Problems(...confFilesOf(launch))) ?? new Map());
}

/** Keys that were probably meant for this agent, or that belong to none. */
function reportStrayKeys({ entries, problems, launch: { agentName } }: Reading): void {
  const agents = agentNames(entries);
  const reported = new Set([agentName]);
  for (const entry of entries.values()) {
    const { key, used } = entry;
    const [owner] = key.split('.');
    if (used || reported.has(owner)) continue;
    reported.add(owner);
    const bothComplete = entries.has(`${owner}.channels`) && entries.has(`${agentName}.channels`);
    if (owner.toLowerCase() === agentName.toLowerCase() && !bothComplete) {
      problems.add('error', entry, `${key} spells the agent's name ${owner}, but the agent is ${agentName}.`);
    } else if (!agents.includes(owner)) {
      problems.add('warning', entry, `${key} belongs to no agent and is ignored.${didYouMean(owner, agents)}`);
    }
  }
}

async function readAgent(reading: Reading): Promise<Topology | undefined> {
  const { launch, problems } = reading;
  const agents = agentNames(reading.entries);
  if (!agents.includes(launch.agentName)) {
    const known = agents.length > 0 ? `It defines ${agents.join(', ')}.` : 'It has no key such as NAME.channels.';
    const hint = didYouMean(launch.agentName, agents);
    problems.add('error', {}, `has no agent named ${launch.agentName}. ${known}${hint}`);
    return undefined;
  }

  const agent = new Scope(reading, `${launch.agentName}.`);
  await resolvePlaceholders(agent);
  await applyConfigFilters(agent);
  const [settings, flow] = [await agent.read(agentSettings), await readFlow(agent)];
  hideCredentials(agent);
  reportUnsetPlaceholders(agent);
  const topology: Topology = { launch, settings: { ...settings, secrets: [...reading.secrets] }, ...flow };
  warnOfUnusedMappings(agent);
  agent.warnOfUnused('an agent');
  reportStrayKeys(reading);
  if (problems.errorCount > 0) return undefined;
  for (const check of reading.checks) await check(topology);
  return problems.errorCount > 0 ? undefined : topology;
}

/** Reads and validates one agent: from the launch's files, unless its `entries` are given. */
export async function loadAgent(launch: Launch, given?: Entries): Promise<Loaded> {
  const problems = new Problems(...confFilesOf(launch));
  const secrets = new Set<string>();
  const entries = given ?? readProperties(problems);
  const reading = entries && { launch, entries, problems, secrets, askedKeys: new Set<string>(), checks: [] };
  const topology = reading && (await readAgent(reading));
  if (reading && topology && !launch.checkOnly) claimDefaultPlaces(reading);
  return { topology, problems, secrets };
}
