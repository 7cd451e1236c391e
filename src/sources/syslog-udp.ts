import { defineSource } from '../component/source.ts';
import { setting } from '../config/settings.ts';
import { serveSyslogUdp } from '../protocols/syslog/server.ts';
import { syslogSetting } from '../protocols/syslog/settings.ts';

export default defineSource({
  type: 'syslogudp',
  aliases: ['org.apache.flume.source.SyslogUDPSource'],
  summary: 'Takes one syslog message (RFC 3164 or 5424) from each UDP datagram.',
  settings: { port: setting.port('port', { doc: 'The port.' }), syslog: syslogSetting },
  create: ({ port, syslog }, context) => serveSyslogUdp(syslog, port, context),
});
