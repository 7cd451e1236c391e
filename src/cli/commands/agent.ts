import { UserError } from '../../errors.ts';
import { Thread } from '../../runtime/thread.ts';
import type { Command } from '../command.ts';
import { applyFlumeEnv } from '../flume-env.ts';
import { LAUNCH_USAGE, launchOf, parseAgentFlags } from '../launch.ts';

export default {
  summary: 'Run an agent.',
  usage: `agent -n NAME -f FILE [options]
${LAUNCH_USAGE}
  --no-reload-conf       reload the config on SIGHUP only, not when it changes
  -d, --dryrun           check the config and say what would run, without starting
  -X..., -C PATH         accepted and ignored: there is no JVM`,

  async run(args) {
    const flags = parseAgentFlags(args);
    if (!flags.name) throw new UserError('Name the agent with -n NAME.');
    if (flags.dryrun) return (await import('./check.ts')).check(launchOf(flags, true));
    if (flags.conf) await applyFlumeEnv(flags.conf);

    const launch = launchOf(flags, false);
    const terminated = new Promise<string>((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
    // Until there is an agent to reload, the signal must not end the process.
    process.on('SIGHUP', () => {});
    // The workers boot on the other cores while this thread loads the rest and reads the config.
    const earlyThreads = [new Thread('source'), new Thread('sink')];
    const { runAgent } = await import('../run-agent.ts');
    return runAgent(launch, { earlyThreads, terminated, followsConfig: !flags['no-reload-conf'] });
  },
} satisfies Command;
