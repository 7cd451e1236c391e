import { type Command, commandNames, loadCommand } from '../command.ts';

export default {
  summary: 'List the commands, or explain one.',
  usage: 'help [COMMAND]',

  async run([topic]) {
    if (commandNames().includes(topic)) {
      const { summary, usage } = await loadCommand(topic);
      console.log(`${summary}\n\nUsage: flume-ng ${usage}`);
      return 0;
    }
    console.log('Usage: flume-ng COMMAND [options]\n\nCommands:');
    for (const name of commandNames()) console.log(`  ${name.padEnd(14)}${(await loadCommand(name)).summary}`);
    console.log(`\nflume-ng ${(await loadCommand('agent')).usage}\n\nflume-ng help COMMAND explains the others.`);
    return 0;
  },
} satisfies Command;
