import { agentsInFiles, loadAgent } from '../config/load.ts';
import type { Launch, Topology } from '../config/topology.ts';
import { UserError } from '../errors.ts';
import { SecretMask } from '../observe/secrets.ts';
import { fetchConfig } from './config-in-zookeeper.ts';

/** For commands that work on one agent's files. The agent need not be named if the config has no other. */
export async function loadTopology(launch: Launch): Promise<{ topology: Topology; secrets: ReadonlySet<string> }> {
  if (launch.configNode) await fetchConfig(launch, launch.configNode);
  const names = launch.agentName ? [launch.agentName] : agentsInFiles(launch);
  if (names.length > 1) throw new UserError(`Name the agent with -n: ${names.join(', ')}.`);
  const { topology, problems, secrets } = await loadAgent({ ...launch, agentName: names[0] ?? 'NAME' });
  if (topology) return { topology, secrets };
  const mask = new SecretMask(secrets);
  const errors = problems.describe().filter(({ severity }) => severity === 'error');
  throw new UserError(mask.apply(errors.map(({ text }) => text).join('\n')));
}
