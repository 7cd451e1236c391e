import { readFileSync } from 'node:fs';
import type { Command } from '../command.ts';

export default {
  summary: 'Show the version.',
  usage: 'version',

  async run() {
    const { version } = JSON.parse(readFileSync(new URL('../../../../package.json', import.meta.url), 'utf8'));
    console.log(`Millrace ${version} (for Apache Flume 1.x configs) on Node ${process.versions.node}`);
    return 0;
  },
} satisfies Command;
