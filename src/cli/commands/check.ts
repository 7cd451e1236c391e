import { agentsInFiles, loadAgent } from '../../config/load.ts';
import type { Launch, Topology } from '../../config/topology.ts';
import { rootLoggerOf } from '../../observe/root-logger.ts';
import { SecretMask } from '../../observe/secrets.ts';
import type { Command } from '../command.ts';
import { LAUNCH_USAGE, parseAgentFlags, prepareLaunch } from '../launch.ts';

function outline({ launch, sources, channels, sinks }: Topology): string {
  const list = (nodes: readonly { name: string; spec: { type: string } }[]): string =>
    nodes.map(({ name, spec }) => `${name} (${spec.type})`).join(', ') || 'none';
  return `${launch.agentName} is valid. Sources: ${list(sources)}. Channels: ${list(channels)}. Sinks: ${list(sinks)}.`;
}

/** The named agent, or else every one. A file without any gets a made-up one, whose loading explains what is wrong. */
function agentsToCheck(launch: Launch): string[] {
  const names = launch.agentName ? [launch.agentName] : agentsInFiles(launch);
  return names.length > 0 ? names : ['NAME'];
}

export async function check(launch: Launch, isStrict = false): Promise<number> {
  const mask = new SecretMask();
  const lines = new Set(rootLoggerOf(launch.properties).warnings.map((text) => `warning: ${text}`));
  let status = 0;
  for (const agentName of agentsToCheck(launch)) {
    const { topology, problems, secrets } = await loadAgent({ ...launch, agentName });
    mask.add(secrets);
    for (const { severity, text } of problems.describe()) lines.add(`${severity}: ${text}`);
    if (topology) lines.add(outline(topology));
    else status = 1;
  }
  for (const line of lines) console.log(mask.apply(line));
  const warnings = [...lines].filter((line) => line.startsWith('warning: ')).length;
  if (!isStrict || warnings === 0) return status;
  console.log(`With --strict, the check fails for ${warnings} warning(s).`);
  return 1;
}

export default {
  summary: 'Validate a config without touching anything.',
  usage: `check -f FILE [-n NAME] [options]
${LAUNCH_USAGE}
  --strict               fail on a warning too
Without -n, every agent in the file is checked. The exit status is 1 if there is an error.`,
  run(args) {
    const flags = parseAgentFlags(args.filter((arg) => arg !== '--strict'));
    return check(prepareLaunch(flags, 'check'), args.includes('--strict'));
  },
} satisfies Command;
