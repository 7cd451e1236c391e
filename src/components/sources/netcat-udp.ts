import { setting } from '../../config/settings.ts';
import { defineSource } from '../../contracts/source.ts';
import { serveUdp } from '../../engines/listening/udp-server.ts';
import { BatchBuilder } from '../../event/index.ts';
import { plainAddress } from '../../net/listener.ts';

export default defineSource({
  type: 'netcatudp',
  aliases: ['org.apache.flume.source.NetcatUdpSource'],
  summary: 'Makes an event of each UDP datagram.',
  settings: {
    bind: setting.string('bind', { optional: true, doc: 'The host name or address to listen on; all unless set.' }),
    port: setting.port('port', { doc: 'The port.' }),
    senderHeader: setting.string('remoteAddress', {
      optional: true,
      aliases: ['remoteAddressHeader'],
      doc: 'A header for the sender, as `/address:port`.',
    }),
  },
  create({ bind, port, senderHeader }, context) {
    const builder = new BatchBuilder();
    return serveUdp({ bind, port, needsSenders: Boolean(senderHeader) }, context, (datagrams) => {
      const { bytes, count, senders } = datagrams;
      for (let index = 0; index < count; index++) {
        if (senderHeader)
          builder.setHeader(senderHeader, `/${plainAddress(senders[index].address)}:${senders[index].port}`);
        builder.addBody(bytes, datagrams.startOf(index), datagrams.endOf(index));
      }
      return builder.finish();
    });
  },
});
