// The survey's row for the irc sink, heard by a second user of ngIRCd without its flood penalties.
//   node dist/bench/irc.js [--logs DIR]
import { counted } from './survey/destinations.ts';
import { printRows } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { testFile, withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const { listen } = await import(testFile('servers/catalogue/irc-listener.js'));

await withServer('ngircd', async ({ IRC_ADDRESS }) => {
  const [hostname, port] = IRC_ADDRESS.split(':');
  const user = await listen(port, '#bench');
  let serial = 0;
  await printRows({
    'irc sink'(cell) {
      const sink = { type: 'irc', hostname, port, nick: `bench${serial++}`, chan: 'bench' };
      let heard = 0;
      // A long line takes several messages. The first of them starts with the line's number.
      const progress = (): number => {
        for (const text of user.said.splice(0)) if (text.startsWith(`${heard} `)) heard++;
        return heard;
      };
      user.said.length = 0;
      return rateOf(flowOf(cell, { sink, destination: counted(progress) }), cell);
    },
  }).finally(user.close);
});
