import { existsSync } from 'node:fs';
import { UserError } from '../../errors.ts';
import { reportIntegrity, withStoppedChannel } from '../channel-tools.ts';
import type { Command } from '../command.ts';
import { parseFlags, withTwoDashes } from '../flags.ts';
import { LAUNCH_OPTIONS } from '../launch.ts';

const OPTIONS = {
  ...LAUNCH_OPTIONS,
  dataDirs: { type: 'string', short: 'l' },
  eventValidator: { type: 'string', short: 'e' },
} as const;

const ONE_DASH_FLAGS = ['dataDirs', 'eventValidator'];

export default {
  summary: "Check a stopped file channel, with the command line of Flume's integrity tool.",
  usage: `tool FCINTEGRITYTOOL -l DIRS
  -l, --dataDirs DIRS    the channel's data directories, separated by commas
It changes nothing, because an agent skips damaged events by itself. See also flume-ng help channel.`,

  async run(args) {
    const { values: flags, positionals } = parseFlags(withTwoDashes(args, ONE_DASH_FLAGS), OPTIONS, true);
    if (positionals[0]?.toUpperCase() !== 'FCINTEGRITYTOOL') throw new UserError('Name the tool: FCINTEGRITYTOOL.');
    if (flags.eventValidator)
      throw new UserError('--eventValidator is not supported. flume-ng channel dump shows the queued events.');
    const dataDirs = flags.dataDirs?.split(',').flatMap((path) => path.trim() || []) ?? [];
    if (dataDirs.length === 0) throw new UserError('Name the data directories with -l DIRS.');
    const absent = dataDirs.find((directory) => !existsSync(directory));
    if (absent) throw new UserError(`There is no directory ${absent}.`);
    return withStoppedChannel({ checkpointDir: dataDirs[0], dataDirs }, reportIntegrity);
  },
} satisfies Command;
