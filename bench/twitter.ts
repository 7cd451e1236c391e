// The survey's row for the twitter source, on a fake of X. Each line is the text of a post.
//   node dist/bench/twitter.js [--logs DIR]
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { decoded } from './survey/destinations.ts';
import { printRows, type Row } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { testFile } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const { FakeX, TOKEN } = await import(testFile('support/fakes/x.js'));

const CONNECT_MS = 20_000;

function textsIn(path: string): Buffer {
  const posts = readFileSync(path, 'utf8').trimEnd().split('\n');
  return Buffer.from(posts.map((post) => `${JSON.parse(post).data.text}\n`).join(''));
}

const asJson: Row = async (cell) => {
  const x = await new FakeX().up();
  const texts = readFileSync(cell.input, 'utf8').split('\n', cell.events);
  const posts = texts.map((text) => x.post(text));
  const newSource = { type: 'twitter', format: 'json', apiUrl: x.url, bearerToken: TOKEN };
  let stream: Buffer;
  const connect = async (): Promise<void> => {
    for (const deadlineMs = performance.now() + CONNECT_MS; !x.stream; await sleep(5))
      if (performance.now() > deadlineMs) throw new Error('The source did not connect.');
    stream = Buffer.from(posts.map((post) => x.lineOf(post)).join(''));
  };
  const drive = async (): Promise<void> => void x.stream.response.write(stream);
  const flow = flowOf(cell, { newSource, connect, drive, destination: decoded(cell, textsIn) });
  return rateOf(flow, cell).finally(() => x.down());
};

await printRows({ 'twitter source, from a fake': asJson }, { events: 256_000, bytes: 100e6 });
